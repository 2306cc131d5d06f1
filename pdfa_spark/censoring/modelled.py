"""What a model knows of how cases begin, wait and end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from pdfa_spark.censoring.curves import Curves
from pdfa_spark.censoring.edges import Starts
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import NOWHERE, START, Automaton
from pdfa_spark.model.chain import follow
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.wait_bins import BINS
from pdfa_spark.traces.wait_distributions import Distributions

_ENDLESS = Distributions(np.eye(1, BINS, BINS - 1))  # waits that outlast any silence


class KnownWaits(Protocol):
    """What censoring needs of a model's waits. A wait is given as a row in some distributions."""

    @property
    def mean(self) -> float: ...

    def before_events(self, symbols: Array) -> tuple[Array, Distributions]: ...

    def in_states(self, states: Array) -> tuple[Array, Distributions]: ...

    def survival_on_arcs(self, states: Array, symbols: Array, seconds: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class ModelledProcess:
    """A process as a model knows it. Its kinds are symbols backward, and states forward."""

    automaton: Automaton
    waits: KnownWaits | None
    longest_wait: float = np.inf  # seconds; a longer pause ends a visit

    @cached_property
    def backward(self) -> Curves:
        symbols = np.arange(self.automaton.alphabet.size)
        counts = self.automaton.symbol_counts * (symbols != END)
        as_first = np.minimum(1, self._first_counts / np.maximum(counts, 1e-300))
        none = np.where(counts > 0, as_first, 1)  # a new event is judged wherever it comes
        if self.waits is None:
            return Curves.known(counts, none, np.zeros_like(symbols), _ENDLESS, self.longest_wait)
        return Curves.known(counts, none, *self.waits.before_events(symbols), self.longest_wait)

    @cached_property
    def forward(self) -> Curves:
        """The last kind is NOWHERE, where a case can only be over."""
        automaton, states = self.automaton, np.arange(self.automaton.size)
        arrivals = automaton.homes[automaton.targets[self._is_step]]
        counts = np.bincount(arrivals, automaton.counts[self._is_step], automaton.size + 1)
        none = np.append(follow(automaton, states, np.full_like(states, END))[0], 1.0)
        if self.waits is None:
            return Curves.known(counts, none, np.zeros(len(none), np.int64), _ENDLESS, self.longest_wait)
        return Curves.known(
            counts, none, *self.waits.in_states(np.append(automaton.homes, NOWHERE)), self.longest_wait
        )

    @property
    def mean_wait(self) -> float:
        """In seconds; 0 if the model knows no waits."""
        return self.waits.mean if self.waits else 0.0

    @property
    def mean_length(self) -> float:
        """The events of a case."""
        return float(self.backward.counts.sum() / self._first_counts.sum())

    def first_kinds(self, batch: Batch) -> Array:
        return self.automaton.alphabet.encode(batch.names)[batch.codes[batch.offsets[:-1]]]

    def last_kinds(self, batch: Batch, origins: Array) -> Array:
        return walk(self.automaton, batch, origins).last_states

    def starts(self, batch: Batch, since_start: Array, silences: Array | None) -> Starts:
        """Weigh each start. A case whose hidden wait would be very rare has more likely lost it."""
        starts = Starts.whole(len(batch))
        hidden = self.backward.chances(self.first_kinds(batch), since_start).hidden
        is_no_fault = hidden / (hidden + TUNING.lost_start)
        if len(rows := np.flatnonzero(is_no_fault > TUNING.negligible)):
            own_silences = None if silences is None else silences[rows]
            chances, origins = self._weigh_origins(batch.take(rows), since_start[rows], own_silences)
            starts.chances[rows], starts.origins[rows] = chances * is_no_fault[rows], origins
            starts.origins[~starts.began_earlier] = START
        return starts

    def with_origins(self, batch: Batch, starts: Starts) -> Starts:
        """Add to `starts` the likeliest state of each case that began earlier."""
        rows, origins = np.flatnonzero(starts.began_earlier), np.full(len(batch), START, np.int32)
        if len(rows):
            no_time = np.zeros(len(rows))
            origins[rows] = self._weigh_origins(batch.take(rows), no_time, no_time).origins
        return starts._replace(origins=origins)

    def _weigh_origins(self, batch: Batch, since_start: Array, silences: Array | None) -> Starts:
        """The posterior chance that each case was under way at the start, and its likeliest state then.

        A state is weighed by how often it emits the case's first event after such a wait, and by how well
        it explains the next events.
        """
        firsts = self.first_kinds(batch)
        cases, (offsets, sources, counts) = np.arange(len(batch)), self._arcs_by_symbol
        tried = np.diff(offsets)[firsts]
        owners = np.repeat(cases, tried)
        arcs = np.arange(len(owners)) + (offsets[firsts] - offsets_of(tried)[:-1])[owners]
        states, weights = sources[arcs], counts[arcs]
        if self.waits:
            weights = weights * self.waits.survival_on_arcs(states, firsts[owners], since_start[owners])

        # The last reading of each case is that it began here.
        owners, states = np.append(owners, cases), np.append(states, np.full(len(batch), START))
        weights = np.append(weights, self._first_counts[firsts])
        fits = np.log(weights + 1e-300) + self._fit(batch, owners, states, silences)
        totals = np.full(len(batch), -np.inf)
        np.logaddexp.at(totals, owners, fits)
        order = np.lexsort((-fits, np.arange(len(fits)) >= len(arcs), owners))
        return Starts(
            1 - np.exp(fits[len(arcs) :] - totals), states[order[np.searchsorted(owners[order], cases)]]
        )

    def _fit(self, batch: Batch, cases: Array, origins: Array, silences: Array | None) -> Array:
        """The log-probability of what follows the first event of each case, from an origin."""
        starts, lengths = batch.offsets[cases], batch.lengths[cases]
        bare = Batch(batch.names, batch.codes, batch.offsets, batch.weights)
        heads = bare.stretches(cases, starts, starts + np.minimum(lengths, TUNING.fitted_events))
        steps = walk(self.automaton, heads, origins)
        no_more = self.forward.none[steps.last_states]
        if silences is not None:
            no_more = no_more + self.forward.chances(steps.last_states, silences[cases]).hidden
        of_first = np.maximum(steps.log_probs[steps.offsets[:-1]], -1e6)
        of_others = np.nan_to_num(steps.prefix_log_probs, neginf=-1e9) - of_first
        return np.asarray(of_others + np.log(np.where(lengths <= TUNING.fitted_events, no_more, 1) + 1e-300))

    @cached_property
    def _first_counts(self) -> Array:
        """About how many training cases began with each symbol."""
        automaton = self.automaton
        from_start = automaton.sources == START
        returns = automaton.counts[(automaton.homes[automaton.targets] == START) & self._is_step].sum()
        return automaton.row(START)[0] * max(1.0, automaton.counts[from_start].sum() - returns)

    @cached_property
    def _is_step(self) -> Array:
        """The arcs that training took, each counted once, ends apart."""
        automaton = self.automaton
        at_home = automaton.homes[automaton.sources] == automaton.sources
        return np.asarray(at_home & (automaton.symbols != END) & (automaton.counts > 0))

    @cached_property
    def _arcs_by_symbol(self) -> tuple[Array, Array, Array]:
        """The busiest arcs on each symbol that follow another event: their offsets, states and counts."""
        automaton, arcs = self.automaton, np.flatnonzero(self._is_step)
        states, symbols = automaton.sources[arcs], automaton.symbols[arcs]
        counts = automaton.counts[arcs] - (states == START) * self._first_counts[symbols]
        order = np.lexsort((-counts, symbols))
        ranks = np.arange(len(order)) - np.searchsorted(symbols[order], symbols[order])
        kept = order[(ranks < TUNING.origins) & (counts[order] >= 0.5)]
        offsets = offsets_of(np.bincount(symbols[kept], minlength=automaton.alphabet.size))
        return offsets, states[kept], counts[kept]
