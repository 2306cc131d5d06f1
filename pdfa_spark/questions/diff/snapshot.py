"""A process as one model or one log shows it. `diff` compares two of these."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.learner import Past
from pdfa_spark.learning.runaways import without_runaways
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, CaseSample, draw_cases
from pdfa_spark.training.data import read_training_data

SIMULATED_EVENTS = 1_000_000  # the most that are drawn from a model that keeps no traces


class Snapshot(NamedTuple):
    """An automaton, and a sample of the traces that it was learned from."""

    automaton: Automaton
    traces: Segments  # weighted like a plain random sample of the training traces
    complete: bool  # whether nothing is known beyond `traces`
    size: int | None  # the number of training traces
    variance_factor: float = 1.0  # how much more counts on `traces` vary than those on a plain sample
    timed_cases: Batch | None = None  # None if training had no times
    # Where the edges of a log cut its cases: a sample of all its fragments, and how many cases were cut.
    fragments: Batch | None = None
    began_earlier: int = 0
    open: int = 0
    doubtful_starts: float = 0.0  # about how many of `traces` are fragments, or are missing as if they were

    @property
    def events(self) -> tuple[str, ...]:
        """The kinds of event that it shows."""
        in_fragments = () if self.fragments is None else self.fragments.trimmed().names.to_pylist()
        return self.automaton.alphabet.extended(in_fragments).events

    @staticmethod
    def of_model(model: Model, seed: int) -> "Snapshot":
        """With the traces that the model keeps, or else with traces drawn from it with this seed."""
        automaton, size = model.automaton, model.summary.get("traces")
        kept = model.part(KeptTraces)
        if kept is None:
            return Snapshot._simulated(automaton, size, seed)
        sample = Sample.whole(kept.sampled, kept.threshold)
        timed_cases = _timed_cases(model.part(KeptCases))
        return Snapshot(automaton, sample.copies(), sample.complete, size, timed_cases=timed_cases)

    @staticmethod
    def of_log(log: Log, like: Model) -> "Snapshot":
        """With an automaton that is learned on the log's engine, with the settings of a model.

        That model also tells which cases the edges of the log cut.
        """
        learner = StagedAdaCT.like(like.settings)
        data = read_training_data(log, learner.budget, like, untimed=not like.part(KeptCases))
        if data.corpus is None:  # every case began earlier
            nothing = Segments.whole(Batch.from_lists([]))
            found = Snapshot(
                replace(like.automaton, counts=np.zeros_like(like.automaton.counts)), nothing, True, 0
            )
            longest = np.inf
        else:
            corpus = without_runaways(data.corpus)
            automaton = learner.learn(corpus, Past()).automaton
            found = Snapshot(automaton, corpus.sample.copies(), corpus.sample.complete, corpus.traces)
            longest = np.inf if corpus is data.corpus else corpus.census.lengths.keys[-1]
        if data.cases is None or not data.cases.is_timed:
            return found
        timed_cases = _sample_cases(
            data.cases.cases, longest, learner.budget // DETECTORS_TUNING.sample_divisor, data.intake.events
        )
        if data.survey is None or not data.survey.is_cut:
            return found._replace(timed_cases=timed_cases)
        sample, edges = data.survey.sample, data.survey.edges
        cases = found.traces.batch.weights.sum() * data.intake.cases / max(1, data.intake.traces)
        return found._replace(
            timed_cases=timed_cases,
            fragments=sample,
            doubtful_starts=float(cases * edges.starts(sample).doubts.mean()),
            began_earlier=data.intake.began_earlier,
            open=data.intake.open,
        )

    @staticmethod
    def _simulated(automaton: Automaton, size: int | None, seed: int) -> "Snapshot":
        """Drawing adds its own sampling noise to that of the training traces."""
        training_traces = size or np.inf
        steps_per_trace = 1 + expected_lengths(automaton)[START]
        count = int(min(training_traces, 1 + SIMULATED_EVENTS // steps_per_trace))
        drawn = sample_batch(automaton, count, seed, max_length=SIMULATED_EVENTS)
        traces = replace(Segments.whole(drawn), ended=drawn.lengths < SIMULATED_EVENTS)
        return Snapshot(automaton, traces, True, size, 1 + count / training_traces)

    def symbol_counts(self, alphabet: Alphabet) -> Array:
        """How often training saw each symbol of an alphabet that has all the automaton's events."""
        automaton, batch = self.automaton, self.traces.batch
        if not automaton.counts.any():  # it was built by hand, so only its simulated traces can be counted
            symbols = np.append(batch.symbols(alphabet), np.full(len(batch), END))
            return np.bincount(symbols, minlength=alphabet.size)
        in_alphabet = np.append([END, UNKNOWN], alphabet.encode(automaton.alphabet.names[FIRST_EVENT:]))
        return np.bincount(in_alphabet, automaton.symbol_counts, alphabet.size)


def _sample_cases(timed: Dataset[Cases], longest: float, budget: int, all_events: int) -> Batch | None:
    """The timed cases that a model would keep, of those with at most `longest` events."""

    def draw(cases: Cases) -> Iterator[CaseSample]:
        lengths = cases.batch.lengths
        cases = cases.take(np.flatnonzero((lengths > 0) & (lengths <= longest)))
        if len(cases.batch):
            yield draw_cases(cases, budget, all_events)

    sample = timed.flat_map(draw).fold(CaseSample.merge)
    return _timed_cases(KeptCases.of(sample, Alphabet())) if sample else None


def _timed_cases(kept: KeptCases | None) -> Batch | None:
    return kept.batch if kept and len(kept.batch) else None
