"""Passes over the traces that summarise multisets of suffixes. No multiset ever leaves the executors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import isqrt
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.corpus import BUDGET, Corpus
from pdfa_spark.learning.graph import Graph
from pdfa_spark.learning.routing import route
from pdfa_spark.learning.segments import Segments
from pdfa_spark.theory.prefixes import ROW, Prefixes, parent_places
from pdfa_spark.theory.suffixes import Multiset, first_hits, prefixes_above, sizes_by_origin
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.training.data import read_corpus

EVENTS_PER_REDUCER = 20_000_000
SKETCH_BUFFER = 1 << 14  # events read before a sketch is cut back to its counters


class Largest(NamedTuple):
    key: int  # the arc of the largest candidate
    prefixes: Prefixes
    runner_up: int  # the size of the next largest


class _Share(NamedTuple):
    """What one batch sends to one reducer: the sizes of all multisets, and a part of their prefixes."""

    keys: Array
    sizes: Array
    floor: int
    rows: Array
    origins: Array


@dataclass
class Multisets:
    """The traces of one log. Each method is one pass over them."""

    traces: Dataset[Segments]
    alphabet: Alphabet
    strings: int
    events: int

    @property
    def passes(self) -> int:
        return self.traces.engine.passes

    @staticmethod
    def of(log: Log) -> "Multisets":
        return Multisets.of_corpus(read_corpus(log, BUDGET))

    @staticmethod
    def of_corpus(corpus: Corpus) -> "Multisets":
        traces, census = corpus.batches.map(Segments.whole), corpus.census
        return Multisets(traces, corpus.alphabet, census.traces, census.events)

    def largest_candidate(
        self, graph: Graph, at_least: int = 0, *, sizes_only: bool = False
    ) -> Largest | None:
        """Find the candidate that most traces reach first, if they reach any. Ties go to the least key.

        Its prefixes have a slack of at most √m. A lower bound `at_least` on its strings saves work.
        """
        return self._largest(graph, None, at_least, sizes_only)

    def summary(self, multiset: Multiset, *, sizes_only: bool = False) -> Prefixes:
        """Count the strings and the heavy prefixes of `multiset`, with a slack of at most √m."""
        found = self._largest(
            multiset.graph, multiset, self.strings if multiset.exits is None else 0, sizes_only
        )
        return found.prefixes if found else Prefixes.total([])

    def count(self, probes: Sequence[tuple[Multiset, Graph]]) -> list[Array]:
        """For each multiset and trie in `probes`, count exactly how many strings take each arc."""

        def count_batch(traces: Segments) -> list[Array]:
            return [route(trie, multiset.suffixes(traces)).hits.at(trie.keys) for multiset, trie in probes]

        totals = self.traces.map(count_batch).fold(lambda a, b: [x + y for x, y in zip(a, b, strict=True)])
        return [total.astype(np.int64) for total in totals or []]

    def recount(self, multisets: Sequence[Multiset], rows: Array) -> list[Array]:
        """Count the prefixes `rows` exactly in each multiset. The parent of each must be among them."""
        keys = arc_keys(parent_places(rows) + 1, rows["symbol"])
        trie = Graph.of(self.alphabet, len(rows) + 1, keys, np.arange(1, len(rows) + 1))
        places = np.searchsorted(trie.keys, keys)
        return [counts[places] for counts in self.count([(multiset, trie) for multiset in multisets])]

    def sketch(self, multiset: Multiset, counters: int) -> Prefixes:
        """Stream `multiset` through a sketch of size `counters` on each executor, and merge the sketches."""
        alphabet = self.alphabet

        def merge(first: Prefixes, second: Prefixes) -> Prefixes:
            return Prefixes.total([first, second]).sketched(counters)

        def buffers(traces: Segments) -> Iterator[Prefixes]:
            for batch in multiset.suffixes(traces).batch.pieces(SKETCH_BUFFER):
                suffixes = Segments.whole(batch)
                strings, size = sizes_by_origin(suffixes, 1)[:, 0].tolist()
                rows = prefixes_above(0, suffixes, alphabet)[0]
                yield Prefixes(strings, size, rows[rows["symbol"] != END])

        sketches = self.traces.map(lambda traces: reduce(merge, buffers(traces), Prefixes.total([])))
        return sketches.fold(merge) or Prefixes.total([])

    def _largest(
        self, graph: Graph, only: Multiset | None, at_least: int, sizes_only: bool
    ) -> Largest | None:
        """Summarise `only`, or else the largest candidate of `graph`, in one map-reduce.

        Prefixes go to the reducers by hash, and each reducer gets the sizes of all candidates.
        """
        alphabet, strings = self.alphabet, self.strings
        reducers = min(1 + self.events // EVENTS_PER_REDUCER, 4 * self.traces.engine.count_cores())

        def scatter(traces: Segments) -> Iterator[tuple[int, _Share]]:
            keys, suffixes = (
                (np.zeros(1, np.int64), only.suffixes(traces)) if only else first_hits(graph, traces)
            )
            sizes = sizes_by_origin(suffixes, len(keys))
            # Each batch may leave out its own part of √m/2, and m is at least what this batch holds.
            floor = (
                isqrt(max(at_least, sizes[0].max(initial=0)))
                * int(traces.batch.weights.sum())
                // (2 * strings)
            )
            if sizes_only:
                yield 0, _Share(keys, sizes, strings, np.empty(0, ROW), np.empty(0, np.int32))
                return
            rows, origins = prefixes_above(floor, suffixes, alphabet)
            for reducer in range(reducers):
                own = rows["key"] % reducers == reducer
                yield reducer, _Share(keys, sizes, floor, rows[own], origins[own])

        parts = self.traces.flat_map(scatter).exchange(reducers).flat_map(_reduce).gather()
        if not parts:
            return None
        rows = np.concatenate([part.prefixes.rows for part in parts])
        slack = max(part.prefixes.slack for part in parts)
        return parts[0]._replace(
            prefixes=replace(parts[0].prefixes, rows=rows[np.argsort(rows["key"])], slack=slack)
        )


def _reduce(shares: list[_Share]) -> Iterator[Largest]:
    keys, places = np.unique(np.concatenate([share.keys for share in shares]), return_inverse=True)
    strings = np.bincount(places, np.concatenate([share.sizes[0] for share in shares]), len(keys))
    if not strings.any():
        return
    key, parts = keys[np.argmax(strings)], []
    for share in shares:
        for origin in np.flatnonzero(share.keys == key):
            count, size = share.sizes[:, origin].tolist()
            parts.append(Prefixes(count, size, share.rows[share.origins == origin], min(count, share.floor)))
    total = Prefixes.total(parts)
    yield Largest(
        int(key), total.above(total.heavy - total.heavy // 2), int(strings[keys != key].max(initial=0))
    )
