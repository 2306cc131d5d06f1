"""The training log, as far as a model keeps it. The report and `analyze` count it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.edges import Starts
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.cross_validation import own_sample
from pdfa_spark.training.earlier_cases import EarlierCases


class KeptLog(NamedTuple):
    """The traces that a model learned and keeps, followed by those that began before their input."""

    batch: Batch
    cases: Array  # for each trace, how many cases of the log it stands for
    began_earlier: Array  # for each trace

    @staticmethod
    def of(model: Model) -> "KeptLog":
        kept = model.part(KeptTraces)
        if kept is None:
            return KeptLog.learned(Batch.from_lists([]))
        # In a sample, a rare trace also stands for the equally rare ones that were left out.
        cases = np.maximum(kept.sampled.batch.weights, kept.threshold)
        return KeptLog.learned(kept.sampled.batch)._replace(cases=cases).followed_by(model.part(EarlierCases))

    @staticmethod
    def learned(batch: Batch) -> "KeptLog":
        return KeptLog(batch, batch.weights, np.zeros(len(batch), bool))

    def followed_by(self, earlier: EarlierCases | None) -> "KeptLog":
        if earlier is None:
            return self
        return KeptLog(
            Batch.concat([self.batch, earlier.batch]),
            np.append(self.cases, np.full(len(earlier.batch), earlier.stands_for)),
            np.append(self.began_earlier, np.ones(len(earlier.batch), bool)),
        )

    def walked(self, automaton: Automaton) -> Traces:
        """Walk the learned cases from the start, and the earlier ones from the states that fit them best."""
        batch = replace(self.batch, weights=self.cases.round().astype(np.int64))
        if not self.began_earlier.any():
            return Traces.of(automaton, batch, running=~batch.has_ended)
        starts = Starts.whole(len(batch))
        starts.chances[self.began_earlier] = 1
        starts = ModelledProcess(automaton, None).with_origins(batch, starts)
        return Traces(automaton, batch, ~batch.has_ended, walk(automaton, batch, starts.origins), starts)


class TrainingLog(NamedTuple):
    """The kept log, walked through the automaton, for the report to count."""

    traces: Traces  # with those that began before their input
    # "kept" if these are the training traces themselves, "sampled" if they stand for more, and "generated"
    # if the model keeps none, so that they were drawn from the automaton.
    origin: str
    timed: Traces | None  # the cases that are kept with their waits: `traces` itself, or a sample

    @staticmethod
    def of(model: Model, automaton: Automaton | None = None) -> "TrainingLog":
        """Walk the log of `model` through `automaton`, which by default is its own."""
        automaton, log = automaton or model.automaton, KeptLog.of(model)
        kept, cases, earlier = model.part(KeptTraces), model.part(KeptCases), model.part(EarlierCases)
        if kept is None or not len(kept.sampled):
            generated = KeptLog.learned(own_sample(model.automaton).segments.batch)
            return TrainingLog(generated.walked(automaton), "generated", None)
        origin = "sampled" if earlier and earlier.stands_for > 1 else "kept"
        if (
            cases
            and cases.stands_for == 1
            and len(cases.batch) == log.cases[~log.began_earlier].round().sum()
        ):
            everything = KeptLog.learned(cases.batch).followed_by(earlier).walked(automaton)
            return TrainingLog(everything, origin, everything)
        timed = KeptLog.learned(cases.batch).walked(automaton) if cases and len(cases.batch) else None
        return TrainingLog(log.walked(automaton), "sampled" if kept.threshold else origin, timed)

    def in_alphabet(self, alphabet: Alphabet) -> "TrainingLog":
        """Give each event its symbol in `alphabet`, which extends that of the automaton that walked it."""

        def renumbered(traces: Traces) -> Traces:
            return traces._replace(steps=traces.steps._replace(symbols=traces.batch.symbols(alphabet)))

        traces = renumbered(self.traces)
        timed = traces if self.timed is self.traces else self.timed and renumbered(self.timed)
        return TrainingLog(traces, self.origin, timed)
