"""The one fold loop: held-out traces are measured by detectors that were fitted without them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.detector import BaseDetector, Traces
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch


class Fold(NamedTuple):
    automaton: Automaton
    detectors: Sequence[BaseDetector]
    held_out: Batch


class Validation(NamedTuple):
    held_out: HeldOut
    bits_per_event: float | None  # of the held-out traces


def validate(folds: Iterable[Fold]) -> Validation | None:
    """Measure the held-out traces of each fold. None if there are none."""
    measured, nats, steps = [], 0.0, 0
    for automaton, detectors, batch in folds:
        traces = Traces.of(automaton, batch, running=~batch.has_ended)
        measured.append(HeldOut.measured(detectors, traces))
        nats -= np.sum(traces.steps.trace_log_probs * batch.weights)
        steps += (batch.lengths + 1) @ batch.weights
    return Validation(HeldOut.joined(measured), float(nats / steps / np.log(2))) if steps else None


def held_out_of(folds: Iterable[Fold]) -> HeldOut:
    """The statistics alone, of folds that hold some traces."""
    validation = validate(folds)
    assert validation is not None, "no fold holds a trace"
    return validation.held_out
