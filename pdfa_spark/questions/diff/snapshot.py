"""A process as one model or one log shows it. `diff` compares two of these."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.case_pass import CaseFitting, Fitter, fit_to_cases
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.graph import NO_COUNTS
from pdfa_spark.learning.learner import Past
from pdfa_spark.learning.runaways import without_runaways
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.pooled import PooledGraph
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.data import TrainingData, read_training_data


class Snapshot(NamedTuple):
    """An automaton, and a sample of the cases that it was learned from."""

    automaton: Automaton
    cohort: Cohort
    size: int | None  # the number of training traces
    is_sampled: bool = False  # whether training saw more traces than the cohort has
    began_earlier: int = 0  # how many cases the edges of a log cut
    open: int = 0

    @property
    def events(self) -> tuple[str, ...]:
        """The kinds of event that it shows."""
        fragments = self.cohort.fragments
        in_fragments = () if fragments is None else fragments.trimmed().names.to_pylist()
        return self.automaton.alphabet.extended(in_fragments).events

    @staticmethod
    def of_model(model: Model, seed: int) -> "Snapshot":
        """Take the traces that `model` keeps. If it keeps none, draw some from it with `seed`."""
        automaton, size, kept = model.automaton, model.summary.get("traces"), model.part(KeptTraces)
        if kept is None:
            return Snapshot(automaton, _simulated(automaton, size or np.inf, seed), size)
        sample, timed = Sample.whole(kept.sampled, kept.threshold), model.part(KeptCases)
        cohort = Cohort(sample.copies(), timed.batch if timed else None)
        return Snapshot(automaton, cohort, size, not sample.complete)

    @staticmethod
    def of_log(log: Log, like: Model) -> "Snapshot":
        """Learn an automaton from `log` with the settings of `like`, whose waits tell which cases are cut."""
        learner = StagedAdaCT.like(like.settings)
        data = read_training_data(log, learner.budget, like, untimed=not like.part(KeptCases))
        if data.corpus is None:  # every case began earlier
            automaton = replace(like.automaton, counts=np.zeros_like(like.automaton.counts))
            found = Snapshot(automaton, Cohort(Segments.whole(Batch.from_lists([]))), 0)
        else:
            corpus = without_runaways(data.corpus)
            automaton = learner.learn(corpus, Past()).automaton
            cohort = Cohort(corpus.sample.copies(), _timed_cases(data, corpus, automaton))
            found = Snapshot(automaton, cohort, corpus.traces, not corpus.sample.complete)
        if data.survey is None or not data.survey.is_cut:
            return found
        fragments, intake = data.survey.sample, data.intake
        cases = found.cohort.traces.batch.weights.sum() * intake.cases / max(1, intake.traces)
        doubtful = float(cases * data.survey.edges.starts(fragments).doubts.mean())
        cohort = found.cohort._replace(fragments=fragments, doubtful_starts=doubtful)
        return found._replace(cohort=cohort, began_earlier=intake.began_earlier, open=intake.open)

    def symbol_counts(self, alphabet: Alphabet) -> Array:
        """Count how often training saw each symbol. `alphabet` has all the automaton's events."""
        automaton, batch = self.automaton, self.cohort.traces.batch
        if not automaton.counts.any():  # it was built by hand, so only its simulated traces can be counted
            symbols = np.append(batch.symbols(alphabet), np.full(len(batch), END))
            return np.bincount(symbols, minlength=alphabet.size)
        in_alphabet = np.append([END, UNKNOWN], alphabet.encode(automaton.alphabet.names[FIRST_EVENT:]))
        return np.bincount(in_alphabet, automaton.symbol_counts, alphabet.size)


def pool(before: Snapshot, after: Snapshot) -> tuple[Cohort, Cohort, PooledGraph]:
    """Prepare the cohorts of two snapshots for `compare`, with a graph that is learned from both."""
    alphabet = Alphabet().extended(before.events + after.events)
    first, second = before.cohort, after.cohort
    if before.is_sampled or after.is_sampled:
        first = first._replace(full_counts=before.symbol_counts(alphabet))
        second = second._replace(full_counts=after.symbol_counts(alphabet))
    return first, second, PooledGraph.learn([first.traces, second.traces], alphabet)


def _simulated(automaton: Automaton, training_traces: float, seed: int) -> Cohort:
    """Draw traces from `automaton`. That adds its own sampling noise to that of the training traces."""
    most_events = TUNING.simulated_events
    count = int(min(training_traces, 1 + most_events // (1 + expected_lengths(automaton)[START])))
    drawn = sample_batch(automaton, count, seed, max_length=most_events)
    traces = replace(Segments.whole(drawn), ended=drawn.lengths < most_events)
    return Cohort(traces, variance_factor=1 + count / training_traces)


def _timed_cases(data: TrainingData, corpus: Corpus, automaton: Automaton) -> Batch | None:
    """Draw the timed cases that a model would keep, by the pass of `learn` with nothing to count."""
    if data.cases is None or not data.cases.is_timed:
        return None
    fitting = CaseFitting(data.cases, corpus, automaton, None, decay=1.0, untimed=False, calibrates=False)
    keeper = Fitter(
        lambda _: NO_COUNTS, lambda _, sample: [KeptCases.of(sample, Alphabet())] if sample else []
    )
    return next((part.batch for part in fit_to_cases(fitting, [keeper]) if isinstance(part, KeptCases)), None)
