"""How cases begin, wait and end, estimated from the input alone, for when there is no model yet.

For each kind of event, the Kaplan-Meier estimate gives the chance that no neighbour comes within a time. An
event with no neighbour counts as censored at the edge. The level at which that curve ends is the share of
such events that truly have none.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.censoring.curves import Curves
from pdfa_spark.censoring.edges import Starts
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.hashing import hash_texts, mix, numbered
from pdfa_spark.traces.alphabet import UNKNOWN, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import times_of
from pdfa_spark.traces.span import Span, seconds_between
from pdfa_spark.traces.wait_bins import BINS, positions_of, smoothed, waits_of
from pdfa_spark.traces.wait_distributions import Distributions


@kernel
def _hash_contexts(
    names: Array, codes: Array, firsts: Array, stops: Array, step: int, last_seen_in: Array, out: Array
) -> None:
    for case in range(len(firsts)):
        seen = np.uint64(0)
        for at in range(firsts[case], stops[case], step):
            if last_seen_in[codes[at]] != case:
                last_seen_in[codes[at]] = case
                seen += names[codes[at]]
            out[at] = mix(seen) + names[codes[at]]


def _contexts(batch: Batch, is_forward: bool) -> Array:
    """A hash of each event with the set of its case's events before it or, looking backward, after it.

    An event may end one sort of case and not another: a delivery ends a paid order, but no unpaid one.
    """
    starts = batch.offsets[:-1].copy()
    stops = batch.offsets[1:].copy()
    out = np.empty(len(batch.codes), np.uint64)
    way = (starts, stops, 1) if is_forward else (stops - 1, starts - 1, -1)
    _hash_contexts(hash_texts(batch.names), batch.codes, *way, np.full(len(batch.names), -1), out)
    return out


class Direction(NamedTuple):
    """The estimate toward one edge. Its kinds are the symbols of the alphabet, and then the contexts."""

    alphabet: Alphabet
    contexts: pa.Array  # the commonest
    is_forward: bool
    curves: Curves

    @staticmethod
    def of(
        sample: Batch, alphabet: Alphabet, to_edge: Array, is_forward: bool, most_contexts: int
    ) -> "Direction":
        symbols, waits = sample.symbols(alphabet), np.roll(waits_of(sample), -is_forward)
        is_seen = ~np.isnan(waits)
        cells = 2 * positions_of(np.where(is_seen, waits, to_edge)).astype(np.int64) + is_seen
        of_events = _Table.of(symbols, cells, alphabet.size)
        counts = np.bincount(symbols, minlength=alphabet.size)
        if not counts[UNKNOWN]:  # events that the sample missed are like the average one
            for table in of_events:
                table[UNKNOWN] = table.sum(axis=0)
        hazards, contexts = of_events.hazards(0.0), np.zeros(0, np.uint64)
        sizes = of_events.sizes
        if most_contexts:
            contexts, places = numbered(_contexts(sample, is_forward))
            commonest = np.argsort(-np.bincount(places), kind="stable")[:most_contexts]
            rows = np.full(len(contexts), len(commonest))  # one more row takes all the others
            rows[commonest] = np.arange(len(commonest))
            parents = np.zeros(len(commonest) + 1, np.int64)
            parents[rows[places]] = symbols
            of_contexts = _Table.of(rows[places], cells, len(parents))
            hazards = np.concatenate([hazards, of_contexts.hazards(hazards[parents])[:-1]])
            contexts, sizes = contexts[commonest], np.append(sizes, of_contexts.sizes[:-1])
        lone = of_events.censored * (counts > 0)[:, None]
        return Direction(alphabet, pa.array(contexts), is_forward, _curves(hazards, sizes, counts, lone))

    def outermost_kinds(self, batch: Batch) -> Array:
        events = batch.offsets[1:] - 1 if self.is_forward else batch.offsets[:-1]
        symbols = self.alphabet.encode(batch.names)[batch.codes[events]]
        if not len(self.contexts):
            return symbols
        places = np.asarray(
            pc.index_in(_contexts(batch, self.is_forward)[events], self.contexts).fill_null(-1)
        )
        return np.where(places < 0, symbols, self.alphabet.size + places)


@dataclass(frozen=True, eq=False)
class EstimatedProcess:
    _backward: Direction
    _forward: Direction

    @staticmethod
    def of(sample: Batch, span: Span, most_contexts: int = 0) -> "EstimatedProcess":
        """Estimate it from a uniform sample of non-empty cases. `most_contexts` get their own curves."""
        counts, names = np.bincount(sample.codes, minlength=len(sample.names)), sample.names.to_pylist()
        commonest = sorted(np.flatnonzero(counts), key=lambda code: (-counts[code], names[code]))
        alphabet = Alphabet().extended(names[code] for code in commonest[: TUNING.most_kinds])
        times = times_of(sample)
        return EstimatedProcess(
            Direction.of(sample, alphabet, seconds_between(span.start, times), False, most_contexts),
            Direction.of(sample, alphabet, seconds_between(times, span.end), True, most_contexts),
        )

    @property
    def backward(self) -> Curves:
        return self._backward.curves

    @property
    def forward(self) -> Curves:
        return self._forward.curves

    def first_kinds(self, batch: Batch) -> Array:
        return self._backward.outermost_kinds(batch)

    def last_kinds(self, batch: Batch, origins: Array) -> Array:
        return self._forward.outermost_kinds(batch)

    def starts(self, batch: Batch, since_start: Array, silences: Array | None) -> Starts:
        chances = self.backward.chances(self.first_kinds(batch), since_start)
        return Starts.whole(len(batch))._replace(chances=chances.cut)


class _Table(NamedTuple):
    """Events by kind and bin of time: those that were censored then, and those whose neighbour came."""

    censored: Array
    seen: Array

    @staticmethod
    def of(kinds: Array, cells: Array, size: int) -> "_Table":
        counts = np.bincount(kinds * (2 * BINS) + cells, minlength=size * 2 * BINS).reshape(size, BINS, 2)
        return _Table(counts[:, :, 0], counts[:, :, 1])

    @property
    def sizes(self) -> Array:
        return np.asarray((self.censored + self.seen).sum(axis=1))

    def hazards(self, prior: Array | float) -> Array:
        """The chance of a neighbour in each bin, given none before. With few at risk, it nears `prior`."""
        at_risk = np.cumsum((self.seen + self.censored)[:, ::-1], axis=1)[:, ::-1] - self.censored / 2
        return np.asarray((self.seen + TUNING.prior_at_risk * prior) / (at_risk + TUNING.prior_at_risk))


def _curves(hazards: Array, sizes: Array, counts: Array, lone: Array) -> Curves:
    """Build the curves. `counts` and `lone` (events with no neighbour, by bin) leave the contexts out."""
    survival = np.cumprod(np.pad(1 - hazards, ((0, 0), (1, 0)), constant_values=1), axis=1)
    tails = Distributions(smoothed(-np.diff(survival) * (sizes[:, None] + TUNING.prior_at_risk)))
    within_bins = (survival[: len(counts), :-1] + survival[: len(counts), 1:]) / 2
    at_edge = _weights_at_edge(lone, counts, within_bins)
    by_event = counts, at_edge, lone.sum(axis=1) / np.maximum(at_edge, 1e-300)
    counts, at_edge, none_if_whole = (np.pad(each, (0, len(sizes) - len(each))) for each in by_event)
    return Curves(counts, at_edge, none_if_whole, survival[:, -1], np.arange(len(sizes)), tails)


def _weights_at_edge(lone: Array, counts: Array, survival: Array) -> Array:
    """How common each kind must be at an edge, for a cut to leave as many of it alone as there are.

    It is iterative proportional fitting of `survival` to `lone`, which are tables by kind and bin of time.
    """
    bins = np.flatnonzero(lone.sum(axis=0))
    by_kind = lone.sum(axis=1) + TUNING.fault_share * lone.sum() * counts / counts.sum()
    by_bin, survival, weights = lone[:, bins].sum(axis=0), survival[:, bins], counts
    for _ in range(TUNING.fitting_rounds):
        weights = by_kind / (survival @ (by_bin / (weights @ survival)))
    return weights
