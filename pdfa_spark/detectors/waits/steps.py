"""The steps that have a histogram of waits, and the way from any other step to the nearest of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.core.hashing import (
    EMPTY,
    arc_key,
    arc_keys,
    empty_table,
    find_slot,
    first_slot,
    insert,
    numbered,
    split_keys,
)
from pdfa_spark.detectors.waits.tuning import TUNING
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import Batch

ANY = -1  # in place of a state or a symbol
ALL_WAITS = 0  # the row that every other backs off to in the end
NO_WAIT = -1  # in place of a row, for the first event of a case

_RECENT = np.dtype([("pair", np.int64), ("home", np.int32), ("row", np.int32)])
_RECENT_STEPS = 1 << 14


class _Index(NamedTuple):
    """Hash tables from a symbol to its row, from that and the symbol before, and from that and the state."""

    keys: Array
    rows: Array


@helper
def _narrowed(index: _Index, row: int, detail: int) -> int:
    slot = find_slot(index.keys, arc_key(row, detail))
    return row if detail == ANY or index.keys[slot] == EMPTY else int64(index.rows[slot])


@helper
def _row(index: _Index, state: int, previous: int, symbol: int) -> int:
    event = _narrowed(index, int64(ALL_WAITS), symbol)
    pair = event if event == ALL_WAITS else _narrowed(index, event, previous)
    return pair if pair == event else _narrowed(index, pair, state)


@kernel
def _find(index: _Index, states: Array, previous: Array, symbols: Array, rows: Array) -> None:
    for at in range(len(rows)):
        rows[at] = _row(index, states[at], previous[at], symbols[at])


@kernel
def _find_along(index: _Index, homes: Array, steps: Walk, recent: Array, rows: Array) -> None:
    """Find the row of each step. `recent` caches the latest steps, which spares three look-ups."""
    for trace in range(len(steps.offsets) - 1):
        first, stop = steps.offsets[trace] - trace, steps.offsets[trace + 1] - trace - 1
        for at in range(first, stop):
            if at == first:
                rows[at] = NO_WAIT
                continue
            state, previous, symbol = steps.states[at + trace], steps.symbols[at - 1], steps.symbols[at]
            home, pair = int64(homes[state]) if state >= 0 else int64(ANY), arc_key(previous, symbol)
            entry = recent[first_slot(recent, pair + (home << 16))]
            if entry.pair != pair or entry.home != home:
                entry.pair, entry.home = pair, home
                entry.row = _row(index, home, int64(previous), int64(symbol))
            rows[at] = entry.row


@dataclass(frozen=True, eq=False)
class WaitSteps:
    """A tree, with a row for each node. Under all waits come those before an event, under those the waits
    between a pair of events, and under those the waits of that pair on one arc. Parents come first."""

    states: Array  # home states, or ANY
    previous: Array  # symbols, or ANY
    symbols: Array  # ANY only in the first row
    parents: Array  # the first row is its own

    @staticmethod
    def commonest(states: Array, previous: Array, symbols: Array, weights: Array) -> "WaitSteps":
        """The tree of these steps, with at most `most_rows` rows at each level."""
        details, parents = np.full((1, 3), ANY), np.array([ALL_WAITS])
        steps, rows = np.arange(len(symbols)), np.full(len(symbols), ALL_WAITS)
        for column, values in (2, symbols), (1, previous), (0, states):
            is_given = values[steps] != ANY
            steps, rows = steps[is_given], rows[is_given]
            keys, places = numbered(arc_keys(rows, values[steps]))
            totals = np.bincount(places, weights[steps], len(keys))
            kept = np.sort(np.argsort(-totals, kind="stable")[: TUNING.most_rows])
            new_rows = np.full(len(keys), NO_WAIT)
            new_rows[kept] = len(parents) + np.arange(len(kept))
            its_parents, its_values = split_keys(keys[kept])
            added = details[its_parents]
            added[:, column] = its_values
            details, parents = np.concatenate([details, added]), np.append(parents, its_parents)
            rows = new_rows[places]
            steps, rows = steps[rows != NO_WAIT], rows[rows != NO_WAIT]
        return WaitSteps(details[:, 0].copy(), details[:, 1].copy(), details[:, 2].copy(), parents)

    @staticmethod
    def of_traces(automaton: Automaton, batch: Batch) -> "WaitSteps":
        """The tree of the commonest steps that these traces take."""
        steps, owners = walk(automaton, batch), np.repeat(np.arange(len(batch)), batch.lengths)
        later = 1 + np.flatnonzero((owners[1:] == owners[:-1]) & (steps.symbols[1:] != UNKNOWN))
        states = np.append(automaton.homes, ANY)[steps.states[later + owners[later]]]
        weights = batch.weights[owners[later]]
        return WaitSteps.commonest(states, steps.symbols[later - 1], steps.symbols[later], weights)

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def levels(self) -> list[Array]:
        """The rows of events, those of pairs and those of arcs."""
        depths = np.sum([each != ANY for each in (self.symbols, self.previous, self.states)], axis=0)
        return [np.flatnonzero(depths == depth) for depth in (1, 2, 3)]

    @cached_property
    def _index(self) -> _Index:
        table = empty_table(8 * len(self))  # so sparse that the first slot tried is nearly always right
        rows = np.zeros(len(table), np.int32)
        for level, details in zip(self.levels, (self.symbols, self.previous, self.states), strict=True):
            rows[insert(table, arc_keys(self.parents[level], details[level]))] = level
        return _Index(table, rows)

    def find(self, states: Array | int, previous: Array | int, symbols: Array | int) -> Array:
        """The narrowest row that holds each step. States are home states, and any of the three may be ANY."""
        columns = [
            np.array(each, np.int64, ndmin=1) for each in np.broadcast_arrays(states, previous, symbols)
        ]
        rows = np.empty(len(columns[0]), np.int32)
        _find(self._index, columns[0], columns[1], columns[2], rows)
        return rows

    def along(self, automaton: Automaton, steps: Walk) -> Array:
        """The row of the wait before each event of a walk, laid out like its symbols, or NO_WAIT."""
        rows = np.empty(len(steps.symbols), np.int32)
        _find_along(self._index, automaton.homes, steps, np.full(_RECENT_STEPS, EMPTY, _RECENT), rows)
        return rows

    def with_descendants(self, values: Array) -> Array:
        """For each row, the sum of its values and those of all the rows under it."""
        sums = values.copy()
        for level in reversed(self.levels):
            parents, firsts = np.unique(self.parents[level], return_index=True)  # siblings are neighbours
            sums[parents] += np.add.reduceat(sums[level], firsts)
        return sums
