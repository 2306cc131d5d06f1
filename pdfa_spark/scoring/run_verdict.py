"""The verdict on a whole run: are its alarms, or its new events, more than chance explains?"""

import math
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.scoring.tuning import TUNING


@dataclass(frozen=True)
class NewEvents:
    """Counts of the events that a model never saw, in some traces. They add up over batches."""

    traces: float = 0
    events: float = 0
    new: float = 0
    traces_with_new: float = 0
    shares: float = 0  # the sum of each trace's share of new events, in which no one trace can dominate

    @staticmethod
    def of(lengths: Array, new: Array, weights: Array) -> "NewEvents":
        # In fixed point, so that the sum is the same in any order.
        shares = np.round(new / np.maximum(lengths, 1) * 1024) / 1024
        return NewEvents(*(float(np.sum(weights * each)) for each in (1, lengths, new, new > 0, shares)))

    @staticmethod
    def usual(held_out: HeldOut) -> "NewEvents":
        """Those of a model's held-out traces."""
        return NewEvents.of(*map(held_out.column, ("length", "new_events", "traces")))

    def __add__(self, other: "NewEvents") -> "NewEvents":
        return NewEvents(*np.add(astuple(self), astuple(other)).tolist())

    @property
    def share(self) -> float:
        return self.new / max(1, self.events)


class UsualSlips(NamedTuple):
    """What `learn --clean` left out of a model's first input. Later runs are expected to have as much."""

    share: float = 0.0  # of the cases
    new_event_share: float = 0.0  # of the cases, at most: those with an event that the model thus lacks


class RunVerdict(NamedTuple):
    expected_alarms: float  # at most, on average, if the run were like the training log
    excess_alarms: bool
    new_event_share: float
    usual_new_event_share: float
    excess_new_events: bool
    is_doubtful: bool  # whether it passes only because few held-out traces leave the usual rates unsure

    @property
    def excess(self) -> bool:
        return self.excess_alarms or self.excess_new_events


def judge_run(
    alarms: int, trials: float, found: NewEvents, rate: float, usual: NewEvents, slips: UsualSlips
) -> RunVerdict:
    """Compare a run with the held-out traces. Their own sampling error counts as chance too.

    `trials` is how many chances the run had of a false alarm.
    """
    # A case that spans several runs is a trial in each, but its chance of a slip is spread over its events.
    whole_cases = min(trials, found.events * usual.traces / max(usual.events, 1))
    slip_rate = slips.share * whole_cases / max(trials, 1)
    beyond_threshold = max(0.0, rate * (1 + usual.traces) - 1) + slip_rate * usual.traces
    with_new = usual.traces_with_new + slips.new_event_share * usual.traces
    shares = usual.shares + slips.new_event_share * usual.traces
    of_alarms = chance_of_as_many(alarms, trials, min(beyond_threshold, usual.traces), usual.traces)
    # New events may be in more traces than usual, or, where most traces have some, make up more of each.
    of_new_events = 2 * min(
        chance_of_as_many(found.traces_with_new, found.traces, min(with_new, usual.traces), usual.traces),
        chance_of_as_many(found.shares, found.traces, min(shares, usual.traces), usual.traces),
    )
    excesses = of_alarms < TUNING.significance, of_new_events < TUNING.significance
    expected, expected_new = (rate + slip_rate) * trials, (with_new + 1) / (usual.traces + 1) * found.traces
    is_far_above = _is_far_above(alarms, expected) or _is_far_above(found.traces_with_new, expected_new)
    return RunVerdict(
        expected, excesses[0], found.share, usual.share, excesses[1], is_far_above and not any(excesses)
    )


def _is_far_above(count: float, expected: float) -> bool:
    return count > expected + TUNING.doubtful_errors * math.sqrt(expected) + 1


def chance_of_as_many(hits: float, trials: float, usual_hits: float, usual_trials: float) -> float:
    """Fisher's exact test: the chance of `hits` or more, if these trials are like the usual ones."""
    hits, usual_hits, trials, usual_trials = int(hits), round(usual_hits), int(trials), int(usual_trials)
    drawn = hits + usual_hits

    def log_ways(among: int, chosen: int) -> float:
        return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)

    total = log_ways(trials + usual_trials, drawn)
    possible = range(max(0, drawn - trials), usual_hits + 1)
    return sum(math.exp(log_ways(usual_trials, k) + log_ways(trials, drawn - k) - total) for k in possible)
