"""The one fold loop: held-out traces are measured by detectors that were fitted without them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.detector import BaseDetector, Traces
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch

NEVER_SEEN = "\0 an event never seen"


class Fitted(NamedTuple):
    automaton: Automaton
    detectors: Sequence[BaseDetector]


class Fold(NamedTuple):
    automaton: Automaton
    detectors: Sequence[BaseDetector]
    held_out: Batch


class Validation(NamedTuple):
    held_out: HeldOut
    bits_per_event: float | None  # of the held-out traces


def validate(folds: Iterable[Fold], final: Fitted | None = None) -> Validation | None:
    """Measure the held-out traces of each fold, to calibrate the `final` model. None if there are none.

    Traces that are alike tie, and a fold's model rates each tie a little differently from the final one. If
    lower, every such trace to come would beat all the held-out ones, however many those are. So a held-out
    trace counts as at least as odd as the final model finds it.
    """
    measured, nats, steps = [], 0.0, 0
    for automaton, detectors, batch in folds:
        traces = Traces.of(automaton, batch, running=~batch.has_ended)
        held_out = HeldOut.measured(detectors, traces)
        if final:
            as_new = _with_own_events_new(batch, final.automaton, held_out.column("new_events") > 0)
            by_final = HeldOut.measured(final.detectors, Traces.of(final.automaton, as_new, traces.running))
            held_out = held_out.at_least(by_final)
        measured.append(held_out)
        nats -= np.sum(traces.steps.trace_log_probs * batch.weights)
        steps += (batch.lengths + 1) @ batch.weights
    return Validation(HeldOut.joined(measured), float(nats / steps / np.log(2))) if steps else None


def held_out_of(folds: Iterable[Fold], final: Fitted | None = None) -> HeldOut:
    """The statistics alone, of folds that hold some traces."""
    validation = validate(folds, final)
    assert validation is not None, "no fold holds a trace"
    return validation.held_out


def _with_own_events_new(batch: Batch, automaton: Automaton, is_wanted: Array) -> Batch:
    """Rename the events that `automaton` knows from one trace alone, in the wanted traces.

    They stand for the new events that are still to come, which surprise a model more the more it has learned.
    """
    if not is_wanted.any():
        return batch
    events = np.flatnonzero(np.repeat(is_wanted, batch.lengths))
    symbols = batch.symbols(automaton.alphabet)[events]
    owners = np.searchsorted(batch.offsets, events, side="right")
    _, pairs, copies = np.unique(arc_keys(owners, symbols), return_inverse=True, return_counts=True)
    codes = batch.codes.copy()
    codes[events[automaton.symbol_counts[symbols] <= copies[pairs]]] = len(batch.names)
    names = pa.concat_arrays([batch.names, pa.array([NEVER_SEEN], batch.names.type)])
    return replace(batch, names=names, codes=codes)
