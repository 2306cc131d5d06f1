"""The training log, as far as a model keeps it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.model.record import Model
from pdfa_spark.scoring.detectors.detector import Traces
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.cross_validation import own_sample
from pdfa_spark.training.timing.cases import KeptCases
from pdfa_spark.training.updates.kept_traces import KeptTraces


class TrainingLog(NamedTuple):
    traces: Traces
    # "kept" if these are the training traces themselves, "sampled" if they stand for more, and "generated"
    # if the model keeps none, and drew these.
    origin: str
    timed: Traces | None  # the cases that are kept with their waits: `traces` itself, or a sample

    @staticmethod
    def of(model: Model) -> "TrainingLog":
        def walked(batch: Batch) -> Traces:
            return Traces.of(model.automaton, batch, running=~batch.has_ended)

        kept, cases = model.part(KeptTraces), model.part(KeptCases)
        timed = walked(cases.batch) if cases and len(cases.batch) else None
        if kept is None or not len(kept.sampled):
            return TrainingLog(walked(own_sample(model.automaton).segments.batch), "generated", None)
        # In a sample, a rare trace also stands for the equally rare ones that were left out.
        weights = np.maximum(kept.sampled.batch.weights, round(kept.threshold))
        # Timed cases are the better record: the traces stop short where the input's end may hide a step.
        if timed and cases and cases.stands_for == 1 and len(cases.batch) >= weights.sum():
            return TrainingLog(timed, "kept", timed)
        traces = walked(replace(kept.sampled.batch, weights=weights, ended=kept.sampled.ended))
        return TrainingLog(traces, "sampled" if kept.threshold else "kept", timed)
