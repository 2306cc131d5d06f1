"""The detector of events that come too often or too rarely in a trace, in whatever order.

A trace's evidence is the rarity of its counts. Where they are new, it is at least that of its oddest step in
an automaton over traces whose events are sorted. Normal traces keep bringing new mixes of common events, so a
step's evidence there is its surprise plus the rarity of its event.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.counts.choice import CountsChoice, choose_counts
from pdfa_spark.detectors.counts.excuses import Excuses
from pdfa_spark.detectors.counts.familiar import FamiliarCounts
from pdfa_spark.detectors.counts.faults import copies_that_mend, find_faults, nth_copies
from pdfa_spark.detectors.counts.sorted_events import event_order, sort_events
from pdfa_spark.detectors.counts.tuning import TUNING
from pdfa_spark.detectors.detector import EVENT_LISTS, Blame, Edits, Fitting, Traces
from pdfa_spark.detectors.evidence import Baseline, add_up
from pdfa_spark.detectors.optional import OptionalDetector
from pdfa_spark.detectors.order.detector import blame_with_repairs, stops_early
from pdfa_spark.detectors.surprise import least_likely
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.likeliest import events_at, expected_texts, symbol_names
from pdfa_spark.model.parts import Parts, Tables
from pdfa_spark.model.record import Model
from pdfa_spark.model.tables import COUNT, SCHEMAS, automaton_of, tables_of
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch, offsets_of


@dataclass(frozen=True, eq=False)
class CountsDetector(OptionalDetector):
    name = "counts"
    statistics = ("counts_step",)

    model: Model  # over sorted events
    order: pa.Table  # in which they are sorted
    familiar: FamiliarCounts

    @classmethod
    def choose(cls, sample: Sample, automaton: Automaton) -> CountsChoice:
        return choose_counts(sample, automaton)

    @classmethod
    def fit(cls, fitting: Fitting) -> "CountsDetector":
        earlier = fitting.earlier.part(CountsDetector) if fitting.earlier else None
        if not fitting.corpus.census.sample.segments.ended.any() and earlier:  # no count is final
            return earlier
        with phase("Sorting events"):
            order = earlier.order if earlier else event_order(fitting.corpus)
            corpus = _sorted_corpus(fitting.corpus, order)
        model = fitting.learn(corpus, earlier.model if earlier else None)
        kept = model.part(KeptTraces) or KeptTraces.of(corpus.sample, corpus.alphabet)  # a fold keeps none
        return CountsDetector(model, order, FamiliarCounts.of(kept.sampled.batch, kept.threshold))

    def to_tables(self) -> Tables:
        own = {**tables_of(self.model.automaton), **self.model.parts.tables}
        others = {"event_order": self.order, "familiar_counts": self.familiar.to_table()}
        return {COUNT + name: table for name, table in own.items()} | others

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "CountsDetector | None":
        own = {name.removeprefix(COUNT): table for name, table in tables.items() if name.startswith(COUNT)}
        if not own:
            return None
        parts = Parts({name: table for name, table in own.items() if name not in SCHEMAS})
        familiar = FamiliarCounts.from_table(tables.get("familiar_counts"))
        return CountsDetector(Model(automaton_of(own), parts=parts), tables["event_order"], familiar)

    def for_scoring(self) -> "CountsDetector":
        return replace(self, model=Model(self.model.automaton))

    def measure(self, traces: Traces) -> Array:
        batch, is_unjudged = traces.batch, traces.are_partial
        bits = self._bits(batch)
        if excuses := Excuses.of(traces):
            # An accepted event may have come alone, or with others whose counts go with its own.
            alone = self._bits(batch.only_events(~excuses.events))
            with_others = self._oddest_steps(self._sorted_walk(batch, excuses)[1])
            with_others[~excuses.owners(batch)] = np.inf
            bits, is_unjudged = np.min([bits, alone, with_others], axis=0), is_unjudged | excuses.ends
        return np.where(is_unjudged, -np.inf, bits)[None]

    def _bits(self, batch: Batch) -> Array:
        bits, is_new = self.familiar.look_up(batch)
        _, steps = self._sorted_walk(batch.take(np.flatnonzero(is_new)))
        bits[is_new] = np.maximum(bits[is_new], self._oddest_steps(steps))
        return bits

    def _oddest_steps(self, steps: Walk) -> Array:
        running = np.zeros(len(steps.ends), bool)
        return np.asarray(add_up(steps, running, Baseline(0.0, float(self.per_trace.sum())))[0])

    def blame(self, traces: Traces) -> Blame:
        """A trace that stopped early lacks many events, so it is told as the order tells it."""
        own, is_early = self._blame_counts(traces), stops_early(traces)
        if not is_early.any():
            return own
        order = blame_with_repairs(traces)
        order = order._replace(expected=expected_texts(traces.automaton).take(traces.steps.last_states))
        return _either(is_early, order, own)

    def _blame_counts(self, traces: Traces) -> Blame:
        automaton, batch = self.model.automaton, traces.batch
        counted, steps = self._sorted_walk(batch, Excuses.of(traces))
        faults = find_faults(automaton, self.order, steps, least_likely(steps, traces.running).places)
        is_lack, copies = faults.lacking != NOWHERE, copies_that_mend(automaton, counted, faults)
        places = np.where(is_lack, batch.lengths, nth_copies(batch, counted, faults.places))
        lacking = symbol_names(automaton.alphabet).take(pa.array(faults.lacking, mask=~is_lack))
        events = pc.coalesce(lacking, events_at(batch, places))

        def worded(lack: str, surplus: str) -> pa.Array:
            return pc.binary_join_element_wise(pc.if_else(is_lack, lack, surplus), events, " ")

        how_often = pa.array([None, "", *(f" ({n} times)" for n in range(2, TUNING.most_copies + 1))]).take(
            copies
        )
        repairs = pc.binary_join_element_wise(worded("skipped", "extra"), how_often, "")
        reasons = pc.if_else(is_lack, "too few", "too many")
        # Worded as the order's repairs are, so that a fault is one cause whichever detector objects.
        causes = worded("skipped", "extra")
        blame = Blame(places, reasons, worded("more", "fewer"), repairs, causes)
        if traces.excuses is None:
            return blame
        # A lack is mended a copy at a time, even if the trace has no repair. A surplus is excused instead.
        added = pa.ListArray.from_arrays(offsets_of(is_lack), lacking.drop_null(), mask=pa.array(~is_lack))
        edits = Edits(places, np.zeros_like(places), added.cast(EVENT_LISTS))
        return blame._replace(edits=edits, is_surplus=~is_lack, aliases=causes)

    def _sorted_walk(self, batch: Batch, excuses: Excuses | None = None) -> tuple[Batch, Walk]:
        """The sorted traces and their walk, with each step made less likely by the rarity of its event.

        That of an end is the share of the traces that end as early: one step can leave out many events.
        """
        counted = sort_events(batch, self.order)
        steps = walk(self.model.automaton, counted)
        _add_by_symbol(steps, np.log(np.minimum(1.0, self.per_trace)))
        steps.log_probs[steps.ends] -= np.log(2) * self.familiar.shortness(counted.lengths)
        if excuses:
            excuses.pass_over(counted, steps, batch)
        return counted, steps

    @cached_property
    def per_trace(self) -> Array:
        """How often each symbol comes in a training trace, on average."""
        seen = self.model.automaton.symbol_counts + 0.5
        return seen / seen[END]


def _either(is_first: Array, first: Any, second: Any) -> Any:
    """Choose row by row between two columns, or between two named tuples of them."""
    if isinstance(first, tuple):
        return second._make(_either(is_first, *pair) for pair in zip(first, second, strict=True))
    if isinstance(first, np.ndarray):
        return np.where(is_first, first, second)
    return None if first is None else pc.if_else(is_first, first, second)


def _sorted_corpus(corpus: Corpus, order: pa.Table) -> Corpus:
    """The ended traces of a corpus with their events sorted, and a smaller sample."""
    sample = corpus.census.sample
    census = corpus.census._replace(sample=replace(sample, budget=min(sample.budget, TUNING.sample_events)))
    return replace(corpus, census=census).mapped(partial(_ended_and_sorted, order))


def _ended_and_sorted(order: pa.Table, batch: Batch) -> Batch:
    return sort_events(batch if batch.ended is None else batch.take(np.flatnonzero(batch.ended)), order)


@kernel
def _add_by_symbol(steps: Walk, log_factors: Array) -> None:
    for trace in range(len(steps.offsets) - 1):
        for at in range(steps.offsets[trace], steps.offsets[trace + 1] - 1):
            steps.log_probs[at] += log_factors[steps.symbols[at - trace]]
