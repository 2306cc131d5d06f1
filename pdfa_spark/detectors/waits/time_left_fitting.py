"""Fitting the time left to the cases that a model keeps, so that it is updated and decays with them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.counting import full_weight_length
from pdfa_spark.detectors.waits.steps import ANY
from pdfa_spark.detectors.waits.time_left import Situations, TimeLeft, bands_of, home_states
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import in_real_time
from pdfa_spark.traces.wait_bins import BINS, MICROSECONDS, positions_of


class Weighting(NamedTuple):
    half_life: float  # a case weighs half as much as one that is newer by this share of all cases
    by_elapsed: bool  # whether the time since a case began is part of its situation


class Examples(NamedTuple):
    """The training examples of the time left: one before each event of some cases. Times are in seconds."""

    situations: Situations
    elapsed: Array  # from the first event of the case to the one before
    waits: Array  # until that event; 0 for a case's first
    times_left: Array
    weights: Array  # 1, unless the case is very long
    ranks: Array  # of the case, from 0 for the oldest up to 1

    @staticmethod
    def of(automaton: Automaton, cases: Batch) -> "Examples":
        assert cases.times is not None
        steps, owners = walk(automaton, cases), np.repeat(np.arange(len(cases)), cases.lengths)
        places = np.arange(len(owners))
        is_first = places == cases.offsets[owners]
        seconds = cases.times / MICROSECONDS
        elapsed = np.where(is_first, 0.0, np.roll(seconds, 1))
        situations = Situations(
            np.where(is_first, END, np.roll(steps.symbols, 1)),
            home_states(automaton, steps.states[places + owners]),
            bands_of(elapsed),
        )
        left, weights = durations(cases)[owners] - elapsed, _weights(cases)[owners]
        return Examples(situations, elapsed, seconds - elapsed, left, weights, owners / len(cases))

    @staticmethod
    def of_whole_cases(automaton: Automaton, cases: Batch) -> "Examples":
        """Examples in which a case's whole duration counts as left. There is one after its last event too."""
        steps, owners = walk(automaton, cases), np.repeat(np.arange(len(cases)), cases.lengths + 1)
        last_symbols, no_time = np.insert(steps.symbols, cases.offsets[:-1], END), np.zeros(len(owners))
        situations = Situations(last_symbols, home_states(automaton, steps.states), bands_of(no_time))
        left, weights = durations(cases)[owners], _weights(cases)[owners]
        return Examples(situations, no_time, no_time, left, weights, owners / len(cases))

    def between(self, low: float, high: float) -> "Examples":
        """The examples of the cases whose rank is from `low` up to `high`."""
        rows = np.arange(*np.searchsorted(self.ranks, [low, high]))
        return Examples(self.situations.take(rows), *(values[rows] for values in self[1:]))


Loss = Callable[[TimeLeft, Examples], float]  # of some histograms, on later examples


def durations(kept: Batch) -> Array:
    """The seconds from the first event of each kept case to its last."""
    assert kept.times is not None
    return np.asarray(kept.times[kept.offsets[1:] - 1] / MICROSECONDS)


def cases_too_late(kept: KeptCases, follow_up: FollowUp) -> float:
    """Count the cases that began too late to show a long duration. Only their quick ones end."""
    seconds = durations(kept.batch)[kept.batch.has_ended]
    if not len(seconds):
        return 0.0
    share = 1 - follow_up.share_for(np.quantile(seconds, TUNING.long_case_quantile))
    return float(share * len(kept.batch) * kept.stands_for)


def cases_that_count(kept: KeptCases, too_late: float = 0.0) -> Batch:
    """The kept cases that ended, oldest first and in real time, without the last `too_late` of the log."""
    cases, counts = in_real_time(kept.batch), kept.batch.has_ended.copy()
    counts[len(cases) - int(min(too_late / kept.stands_for, TUNING.most_left_out * len(cases))) :] = False
    return cases.take(np.flatnonzero(counts))


def fit_time_left(automaton: Automaton, cases: Batch) -> TimeLeft:
    """The histograms of these cases, with the weighting that best predict the later ones from the earlier."""
    weighting = best_weighting(automaton, cases, (TUNING.half_life, np.inf), _absolute_error)
    return replace(merged(unmerged(Examples.of(automaton, cases), weighting)), cases=len(cases))


def best_weighting(automaton: Automaton, cases: Batch, half_lives: Sequence[float], loss: Loss) -> Weighting:
    """The first of the choices, unless another predicts later cases clearly better."""
    choices = [Weighting(life, by_elapsed) for by_elapsed in (False, True) for life in half_lives]
    stride = 1 + len(cases.codes) // TUNING.validation_events
    cases = cases.take(np.arange(0, len(cases), stride))
    if len(cases) < TUNING.fewest_to_validate:
        return choices[0]
    examples = Examples.of(automaton, cases)
    folds = [
        (examples.between(0, low), examples.between(low, high))
        for low, high in pairwise(TUNING.validation_edges)
    ]
    errors = [sum(loss(unmerged(earlier, each), later) for earlier, later in folds) for each in choices]
    return choices[np.argmin(errors)] if min(errors) < TUNING.clearly_better * errors[0] else choices[0]


def _absolute_error(fitted: TimeLeft, later: Examples) -> float:
    """The total absolute error of the median."""
    medians = fitted.outlook(later.situations, np.zeros(len(later.ranks))).time_left[:, 0]
    return float(np.sum(later.weights * np.abs(medians - later.times_left)))


def _weights(cases: Batch) -> Array:
    """The weight of each case's examples."""
    return np.asarray(np.minimum(1, full_weight_length(cases) / cases.lengths))


def unmerged(examples: Examples, weighting: Weighting) -> TimeLeft:
    """The histograms with a cell for each example."""
    situations, ranks = examples.situations, examples.ranks
    if not weighting.by_elapsed:
        situations = situations._replace(bands=np.full(len(ranks), ANY))
    ages = 1 - ranks / ranks[-1] if ranks[-1] else ranks
    wait_bins, left_bins = (
        positions_of(each).astype(np.int64) for each in (examples.waits, examples.times_left)
    )
    return TimeLeft(situations, wait_bins, left_bins, examples.weights * 0.5 ** (ages / weighting.half_life))


def merged(part: TimeLeft) -> TimeLeft:
    """The same histograms, with each distinct cell once."""
    last_symbols, states, bands = (values.astype(np.int64) for values in part.situations)
    keys = numbered(last_symbols << 32 | states - ANY)[1].astype(np.int64)
    for bins in bands - ANY, part.wait_bins, part.left_bins:
        keys = keys * BINS + bins
    distinct, cells = numbered(keys)
    chosen = np.empty(len(distinct), np.int64)
    chosen[cells] = np.arange(len(cells))  # any example of each cell
    weights = np.bincount(cells, part.weights)
    return TimeLeft(part.situations.take(chosen), part.wait_bins[chosen], part.left_bins[chosen], weights)
