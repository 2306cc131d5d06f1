"""The chance of missing a deadline, from the kept cases that had time to miss it."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.steps import ANY, WaitSteps
from pdfa_spark.detectors.waits.time_left import Situations, TimeLeft, by_silence_bin
from pdfa_spark.detectors.waits.time_left_fitting import (
    Examples,
    best_weighting,
    durations,
    merged,
    unmerged,
)
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.cases import in_real_time, times_of
from pdfa_spark.traces.span import MICROSECONDS


@dataclass(frozen=True, eq=False)
class Lateness:
    """How often cases lasted longer than `deadline` seconds, from each point on their way.

    The time left gives a first estimate, from cases of any age. Those of about the same age correct it,
    since a timer or a due date makes the time left depend on the age.
    """

    deadline: float
    time_left: TimeLeft
    durations: TimeLeft  # of whole cases, for those whose age is unknown
    tree: WaitSteps  # of situations whose bands are equal parts of the deadline
    # One entry for each example.
    rows: Array
    wait_bins: Array
    weights: Array
    were_late: Array

    def given_times(self, situations: Situations, elapsed: Array, silences: Array, to_go: Array) -> Array:
        """The chance for cases that go on, by the seconds to their last event, since, and still to go."""
        chances = self.time_left.chance_of_more(situations, silences, to_go)
        rows = _by_age(situations, elapsed, self.deadline).rows_in(self.tree)
        has_like_cases = (self.tree.states[rows] != ANY) & (to_go >= 0)
        for silence_bin, cases in by_silence_bin(silences):
            cases, weights = cases[has_like_cases[cases]], self.weights * (self.wait_bins >= silence_bin)
            late, alike = (
                np.bincount(self.rows, each, len(self.tree))[rows[cases]]
                for each in (weights * self.were_late, weights)
            )
            chances[cases] = (late + TUNING.any_age_weight * chances[cases]) / (alike + TUNING.any_age_weight)
        return chances

    def given_events(self, situations: Situations) -> Array:
        """The chance for cases of unknown age."""
        count = len(situations.states)
        return self.durations.chance_of_more(situations, np.zeros(count), np.full(count, self.deadline))


@lru_cache(maxsize=2)
def fit_lateness(automaton: Automaton, kept: KeptCases, counted: int | None, deadline: float) -> Lateness:
    """Count the kept cases for one `deadline`. `counted` is `TimeLeft.cases`."""
    cases = _settled_cases(kept, counted, deadline)
    weighting = best_weighting(automaton, cases, TUNING.deadline_half_lives, partial(_brier_score, deadline))
    examples = Examples.of(automaton, cases)
    cells, situations = (
        unmerged(examples, weighting),
        _by_age(examples.situations, examples.elapsed, deadline),
    )
    whole = unmerged(Examples.of_whole_cases(automaton, cases), weighting._replace(by_elapsed=False))
    tree, were_late = situations.tree(cells.weights), np.repeat(durations(cases) > deadline, cases.lengths)
    rows = situations.rows_in(tree)
    return Lateness(
        deadline, merged(cells), merged(whole), tree, rows, cells.wait_bins, cells.weights, were_late
    )


def _settled_cases(kept: KeptCases, counted: int | None, deadline: float) -> Batch:
    """The cases that were followed up to the deadline, open or not. Of later ones, only the quick have ended.

    Where no cut tells how long they were followed, they are the first `counted` that ended.
    """
    cases, followed = in_real_time(kept.batch), kept.followed
    is_early = np.cumsum(cases.has_ended) <= (len(cases) if counted is None else counted)
    rows = np.flatnonzero(np.isfinite(followed) | (cases.has_ended & is_early))
    longest = np.quantile(followed[rows], 1 - TUNING.least_settled_share, method="lower")
    rows = rows[followed[rows] >= min(deadline, longest)]
    return _closed(cases.take(rows), followed[rows])


def _closed(cases: Batch, followed: Array) -> Batch:
    """Give each open case a last event at twice its age, which is the mean under the tail of `wait_bins`."""
    is_open = ~cases.has_ended
    stops, ages = cases.offsets[1:][is_open], np.maximum(followed, durations(cases))[is_open]
    return Batch(
        cases.names,
        np.insert(cases.codes, stops, cases.codes[stops - 1]),
        offsets_of(cases.lengths + is_open),
        cases.weights,
        times=np.insert(times_of(cases), stops, (2 * MICROSECONDS * ages).astype(np.int64)),
    )


def _by_age(situations: Situations, elapsed: Array, deadline: float) -> Situations:
    shares = np.minimum(1, elapsed / max(deadline, 1 / MICROSECONDS))
    return situations._replace(bands=(shares * TUNING.deadline_bands).astype(np.int64))


def _brier_score(deadline: float, fitted: TimeLeft, later: Examples) -> float:
    """The total squared error of the chances of missing the `deadline`."""
    to_go = deadline - later.elapsed
    chances = fitted.chance_of_more(later.situations, np.zeros(len(to_go)), to_go)
    return float(np.sum(later.weights * (chances - (later.times_left > to_go)) ** 2))
