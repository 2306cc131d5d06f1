"""The changes of a log as results: their places, the stretches between them, and series to draw."""

from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.learning.segments import Segments
from pdfa_spark.questions.changes.horizons import Followed
from pdfa_spark.questions.changes.order import OrderedSample
from pdfa_spark.questions.changes.results import ChangePoint, StepSeries, Stretch
from pdfa_spark.questions.changes.rounds import Confirmed
from pdfa_spark.questions.comparing.pooled import PooledGraph, PooledSteps
from pdfa_spark.questions.comparing.rank_test import StepWaits
from pdfa_spark.questions.comparing.results import (
    ChangedPair,
    ChangedShare,
    ChangedStep,
    ChangedWait,
    Differences,
    surest_share,
)
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch

MOST_BINS = 100
SMALLEST_BIN = 20  # cases, roughly


def describe_changes(
    changes: list[Confirmed], sample: OrderedSample, pooled: PooledGraph
) -> list[ChangePoint]:
    """Give each change its case number and time in the whole log, and its series."""
    points = []
    for followed, of_round in groupby(changes, attrgetter("followed")):
        binned = _BinnedSteps(followed, bin_edges(len(sample.batch)), pooled)
        for change in of_round:
            first, middle, last = change.point
            gradual = _stretch((first, last), sample.numbers[[first, last]].tolist(), sample)
            points.append(
                ChangePoint(
                    case_number=int(sample.numbers[middle]),
                    time=sample.time(middle),
                    **change.differences | {"p_value": change.p_value},
                    cases=change.cases,
                    gradual=gradual if first < last else None,
                    horizon=followed.horizon,
                    series=binned.series(change.differences),
                )
            )
    return points


def bin_edges(sampled: int) -> Array:
    """The rows of the sample at which the bins of a series start, and then its size."""
    bins = min(-(-sampled // SMALLEST_BIN), MOST_BINS)
    return np.arange(bins + 1) * sampled // max(1, bins)


def stretches_between(splits: list[int], sample: OrderedSample) -> list[Stretch]:
    """Describe the stretches between the sample's rows `splits`. They cover all the cases of the log."""
    numbers = [1, *sample.numbers[splits[1:-1]].tolist(), sample.all_cases + 1]
    return [_stretch(*each, sample) for each in zip(pairwise(splits), pairwise(numbers), strict=False)]


def _stretch(rows: tuple[int, int], numbers: tuple[int, int], sample: OrderedSample) -> Stretch:
    """Each pair gives the first case and the one after the last: in the sample, and in the log."""
    return Stretch(
        first_case=numbers[0],
        last_case=numbers[1] - 1,
        cases=numbers[1] - numbers[0],
        start=sample.time(rows[0]),
        end=sample.time(rows[1] - 1),
    )


class _BinnedSteps:
    """The steps and waits of one round, by the bin of their case."""

    def __init__(self, followed: Followed, edges: Array, pooled: PooledGraph) -> None:
        batch, self._pooled, self._count = followed.batch, pooled, len(edges) - 1
        self._steps = PooledSteps([Segments.whole(batch)], pooled)
        self._waits = None if batch.times is None else StepWaits.of(batch, pooled.alphabet)
        self._bins_of_cases = np.searchsorted(edges, followed.rows, side="right") - 1
        self._bins_of_steps = np.repeat(self._bins_of_cases, batch.lengths + batch.has_ended)

    def series(self, found: Differences) -> list[StepSeries]:
        """Follow the surest changed share, and the surest changed wait. A bin without the step has None."""
        share = surest_share(found)
        series = [StepSeries(kind="share", **_step_of(share), values=self._shares(share))] if share else []
        for wait in (found.changed_waits or [])[:1]:
            series.append(StepSeries(kind="wait", **_step_of(wait), values=self._median_waits(wait)))
        return series

    def _shares(self, share: ChangedShare) -> list[float | None]:
        steps = self._steps
        arises = np.ones(len(steps.symbols), bool)
        if isinstance(share, ChangedStep):
            arises = steps.states == self._pooled.last_states(
                Segments.whole(Batch.from_lists([share.prefix]))
            )
        elif isinstance(share, ChangedPair):
            arises = steps.previous_symbols == self._symbol(share.previous)
        is_hit = arises & (steps.symbols == self._symbol(share.event))
        hits, totals = (np.bincount(self._bins_of_steps, each, self._count) for each in (is_hit, arises))
        return [float(hit / total) if total else None for hit, total in zip(hits, totals, strict=True)]

    def _median_waits(self, wait: ChangedWait) -> list[float | None]:
        waits = self._waits
        assert waits is not None
        is_step = waits.previous_symbols == self._symbol(wait.previous)
        is_own = (is_step & (waits.symbols == self._symbol(wait.event)))[waits.steps]
        splits = np.searchsorted(self._bins_of_cases[waits.cases[is_own]], np.arange(1, self._count))
        return [
            float(np.median(each)) if len(each) else None for each in np.split(waits.seconds[is_own], splits)
        ]

    def _symbol(self, event: str | None) -> int:
        return END if event is None else int(self._pooled.alphabet.encode([event])[0])


def _step_of(row: ChangedShare | ChangedWait) -> dict[str, object]:
    return {key: row[key] for key in ("prefix", "previous", "event") if key in row}
