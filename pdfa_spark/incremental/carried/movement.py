"""How many held cases had a new event in a run, and how many the model's waits would lead one to expect.

A process that stops shows here in its first run, long before any one case is overdue. One step may be done
in rounds, as payments are. So it stands still alone only once its cases have outlasted most of its waits.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.core.compiled import Array
from pdfa_spark.incremental.carried.parting import Parting
from pdfa_spark.incremental.carried.visits import Visits
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.model.walk import Walk
from pdfa_spark.traces.cases import in_real_time, times_of

CASE = 1024  # in fixed point, so that a sum is the same in any order


@dataclass(frozen=True)
class Movement:
    """Numbers of cases, by the last event that was held of each. It sums over batches."""

    moved: Counter[str] = field(default_factory=Counter)
    expected: Counter[str] = field(default_factory=Counter)  # in units of 1 / CASE
    # The same, with each case weighed by the share of its step's waits that its silence has outlasted.
    outlasted: Counter[str] = field(default_factory=Counter)

    @staticmethod
    def of(visits: Visits, steps: Walk, parting: Parting, since: int | None, now: int | None) -> "Movement":
        """Count the unflagged held cases that moved from `since` to `now`. `steps` is their walk.

        A case that last moved on a day off is left out: it may have ended, with no working time to show it.
        """
        process, calendar = parting.edges.process, parting.calendar
        if since is None or now is None or not isinstance(process, ModelledProcess) or not process.waits:
            return Movement()
        if visits.batch.spans is not None:  # a held tree waits for stragglers, and need not move
            return Movement()
        batch, new_lengths = in_real_time(visits.batch), visits.new_lengths
        rows = np.flatnonzero((new_lengths < batch.lengths) & ~visits.marks.alarmed)
        held = np.flatnonzero(~visits.is_new)
        last_held = held[np.searchsorted(held, batch.offsets[rows + 1]) - 1]
        counts = ~calendar.are_off(times_of(batch)[last_held])
        rows, last_held = rows[counts], last_held[counts]
        states = steps.states[steps.offsets[rows] + 1 + last_held - batch.offsets[rows]]
        before, after = (
            process.forward.chances(states, calendar.seconds_between(times_of(batch)[last_held], time))
            for time in (since, now)
        )
        chances = (before.hidden - after.hidden) / np.maximum(before.none + before.hidden, 1e-300)

        def by_event(amounts: Array) -> Counter[str]:
            sums = np.bincount(batch.codes[last_held], amounts).astype(np.int64)
            codes = np.flatnonzero(sums)
            return Counter(dict(zip(batch.names.take(codes).to_pylist(), sums[codes].tolist(), strict=True)))

        outlasted = 1 - after.hidden / np.maximum(1 - after.none, 1e-300)
        return Movement(
            moved=by_event(new_lengths[rows] > 0),
            expected=by_event(np.round(chances * CASE)),
            outlasted=by_event(np.round(chances * outlasted * CASE)),
        )

    def __add__(self, other: "Movement") -> "Movement":
        return Movement(
            self.moved + other.moved, self.expected + other.expected, self.outlasted + other.outlasted
        )

    def summary(self) -> dict[str, Any]:
        """The totals, and the events after which cases stand still, those with the most cases first."""
        moved, expected = self.moved.total(), self.expected.total() / CASE
        all_stand_still = _is_standstill(moved, expected)
        stalled = [
            {"event": event, "moved": self.moved[event], "expected_to_move": amount / CASE}
            for event, amount in sorted(self.expected.items(), key=lambda pair: (-pair[1], pair[0]))
            if _is_standstill(self.moved[event], amount / CASE)
            and (all_stand_still or self.outlasted[event] > TUNING.outlasted_share * amount)
        ]
        return {
            "moved": moved,
            "expected_to_move": expected,
            "standstill": all_stand_still or bool(stalled),
            "stalled_after": stalled,
        }


def _is_standstill(moved: int, expected: float) -> bool:
    return expected >= TUNING.least_expected and moved < TUNING.standstill_share * expected
