"""The training log, as far as a model keeps it. The report and `analyze` count it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.edges import Starts
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.waits.cases import EarlierCases, KeptCases
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.cross_validation import own_sample


class TrainingLog(NamedTuple):
    traces: Traces  # with those that began before their input
    # "kept" if these are the training traces themselves, "sampled" if they stand for more, and "generated"
    # if the model keeps none, and drew these.
    origin: str
    timed: Traces | None  # the cases that are kept with their waits: `traces` itself, or a sample

    @staticmethod
    def of(model: Model) -> "TrainingLog":
        kept, cases, earlier = model.part(KeptTraces), model.part(KeptCases), model.part(EarlierCases)
        if kept is None or not len(kept.sampled):
            return TrainingLog(_walked(model, own_sample(model.automaton).segments.batch), "generated", None)
        # In a sample, a rare trace also stands for the equally rare ones that were left out.
        weights = np.maximum(kept.sampled.batch.weights, round(kept.threshold))
        origin = "sampled" if earlier and earlier.stands_for > 1 else "kept"
        if cases and cases.stands_for == 1 and len(cases.batch) == weights.sum():
            everything = _walked(model, cases.batch, earlier)
            return TrainingLog(everything, origin, everything)
        traces = replace(kept.sampled.batch, weights=weights, ended=kept.sampled.ended)
        timed = _walked(model, cases.batch) if cases and len(cases.batch) else None
        return TrainingLog(_walked(model, traces, earlier), "sampled" if kept.threshold else origin, timed)


def _walked(model: Model, learned: Batch, earlier: EarlierCases | None = None) -> Traces:
    """The learned cases from the start, and the earlier ones from the states that fit them best."""
    automaton = model.automaton
    if earlier is None:
        return Traces.of(automaton, learned, running=~learned.has_ended)
    fragments = replace(earlier.batch, weights=earlier.batch.weights * round(earlier.stands_for))
    batch, starts = Batch.concat([learned, fragments]), Starts.whole(len(learned) + len(fragments))
    starts.chances[len(learned) :] = 1
    starts = ModelledProcess(automaton, None).with_origins(batch, starts)
    return Traces(automaton, batch, ~batch.has_ended, walk(automaton, batch, starts.origins), starts)
