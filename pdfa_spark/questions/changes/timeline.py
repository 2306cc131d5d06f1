"""The changes of a log as results: their places, the stretches between them, and series to draw."""

from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.questions.changes.horizons import Followed
from pdfa_spark.questions.changes.order import Ordered
from pdfa_spark.questions.changes.over_time import Change
from pdfa_spark.questions.comparing.pooled import PooledGraph, PooledSteps
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import waits_of

MOST_BINS = 100
SMALLEST_BIN = 20  # cases, roughly

Row = dict[str, Any]


def changes_as_rows(changes: list[Change], ordered: Ordered, pooled: PooledGraph) -> list[Row]:
    """The list `changes` of the result."""
    rows = []
    for followed, of_round in groupby(changes, attrgetter("followed")):
        tracks = _Tracks(followed, _bin_edges(len(ordered.batch)), pooled)
        rows += [_row(change, ordered) | {"series": tracks.series(change.found)} for change in of_round]
    return rows


def stretches_and_bins(changes: list[Change], ordered: Ordered, cases: int) -> Row:
    """Those two keys of the result, for a log of so many cases."""
    sampled = len(ordered.batch)
    splits = [0, *(change.point.middle for change in changes), sampled] if sampled else []
    return {
        "stretches": _stretches(splits, ordered, cases),
        "bins": _stretches(_bin_edges(sampled).tolist(), ordered, cases),
    }


def _bin_edges(sampled: int) -> Array:
    """The rows of the sample at which the bins of a series start, and then its size."""
    bins = min(-(-sampled // SMALLEST_BIN), MOST_BINS)
    return np.arange(bins + 1) * sampled // max(1, bins)


def _row(change: Change, ordered: Ordered) -> Row:
    first, middle, last = change.point
    gradual = _stretch(first, last, int(ordered.numbers[first]), int(ordered.numbers[last]), ordered)
    return {
        "case_number": int(ordered.numbers[middle]),
        "time": ordered.time(middle),
        **change.found,
        "gradual": gradual if first < last else None,
        "horizon": change.followed.horizon,
    }


def _stretches(splits: list[int], ordered: Ordered, cases: int) -> list[Row]:
    """The stretches between these rows of the sample, which cover all the cases of the log."""
    numbers = [1, *ordered.numbers[splits[1:-1]].tolist(), cases + 1]
    return [
        _stretch(*rows, *own_numbers, ordered)
        for rows, own_numbers in zip(pairwise(splits), pairwise(numbers), strict=False)
    ]


def _stretch(first: int, stop: int, first_number: int, stop_number: int, ordered: Ordered) -> Row:
    return {
        "first_case": first_number,
        "last_case": stop_number - 1,
        "cases": stop_number - first_number,
        "start": ordered.time(first),
        "end": ordered.time(stop - 1),
    }


class _Tracks:
    """The share or the usual wait of a step, in each bin of cases. It is None in a bin without the step."""

    def __init__(self, followed: Followed, edges: Array, pooled: PooledGraph) -> None:
        self._batch, self._pooled, self._count = followed.batch, pooled, len(edges) - 1
        self._steps = PooledSteps.of_cases(followed.batch, pooled)
        bins = np.searchsorted(edges, followed.rows, side="right") - 1
        self._bins_of_events = np.repeat(bins, self._batch.lengths)
        self._bins_of_steps = np.repeat(bins, self._batch.lengths + self._batch.has_ended)

    def series(self, found: Row) -> list[Row]:
        """One for the step whose share changed most surely, and one for the wait that did."""
        shares = (found["changes"] or found["changed_pairs"] or found["changed_events"])[:1]
        waits = (found["changed_waits"] or [])[:1]
        return [
            *({"kind": "share", **_step_of(row), "values": self._shares(row)} for row in shares),
            *({"kind": "wait", **_step_of(row), "values": self._waits(row)} for row in waits),
        ]

    def _shares(self, row: Row) -> list[float | None]:
        steps, alphabet = self._steps, self._pooled.alphabet
        arises = np.ones(len(steps.symbols), bool)
        if "prefix" in row:
            arises = (
                steps.states
                == PooledSteps.of_cases(Batch.from_lists([row["prefix"]]), self._pooled).states[-1]
            )
        elif "previous" in row:
            arises = steps.previous_symbols == _symbol(row["previous"], alphabet)
        is_hit = arises & (steps.symbols == _symbol(row["event"], alphabet))
        hits, totals = (np.bincount(self._bins_of_steps, each, self._count) for each in (is_hit, arises))
        return [float(hit / total) if total else None for hit, total in zip(hits, totals, strict=True)]

    def _waits(self, row: Row) -> list[float | None]:
        alphabet = self._pooled.alphabet
        symbols, seconds = self._batch.symbols(alphabet), waits_of(self._batch)
        is_step = (symbols == _symbol(row["event"], alphabet)) & ~np.isnan(seconds)
        is_step &= np.roll(symbols, 1) == _symbol(row["previous"], alphabet)
        splits = np.searchsorted(self._bins_of_events[is_step], np.arange(1, self._count))
        return [float(np.median(each)) if len(each) else None for each in np.split(seconds[is_step], splits)]


def _step_of(row: Row) -> Row:
    return {key: row[key] for key in ("prefix", "previous", "event") if key in row}


def _symbol(event: str | None, alphabet: Alphabet) -> int:
    return END if event is None else int(alphabet.encode([event])[0])
