"""What a model of a small log can detect, found by planting faults in its own traces."""

from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, mixed
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.validation import NEVER_SEEN
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.record import Model
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, UNKNOWN
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.training.tuning import TUNING


def sensitivity(model: Model) -> dict[str, Any]:
    """For the summary: the default false-alarm rate and, if the log is too small for the lowest one, the
    shares of traces that are flagged for one new event, and for one known event where it never came."""
    judge, kept = Judge(model), model.part(KeptTraces)
    facts: dict[str, Any] = {"false_alarm_rate": judge.rate}
    if judge.rate <= DETECTORS_TUNING.lowest_default_rate or kept is None or not kept.sampled.ended.any():
        return facts
    traces, alphabet = kept.sampled.take(np.flatnonzero(kept.sampled.ended)).batch, model.automaton.alphabet
    steps = np.insert(traces.symbols(alphabet), traces.offsets[:-1], END)  # each trace follows an end

    def drawn(count: int, below: Array | int, salt: int) -> Array:
        return (mixed(np.arange(count), salt) >> np.uint64(1)).astype(np.int64) % below

    trials = int(np.clip(TUNING.trial_events // (1 + traces.lengths.max()), 1, TUNING.trials))
    rows = np.searchsorted(np.cumsum(traces.weights), drawn(trials, traces.weights.sum(), 0), side="right")
    places = drawn(trials, traces.lengths[rows] + 1, 1)
    known = FIRST_EVENT + drawn(trials, max(1, len(alphabet.events)), 2)
    pairs = arc_keys(steps[traces.offsets[rows] + rows + places], known)
    is_misplaced = ~np.isin(pairs, arc_keys(steps[:-1], steps[1:])) & (known < alphabet.size)

    def share_flagged(wanted: Array, symbols: Array) -> float | None:
        hosts = traces.take(rows[wanted])
        codes = np.insert(hosts.symbols(alphabet), hosts.offsets[:-1] + places[wanted], symbols[wanted])
        names = alphabet.names.fill_null(NEVER_SEEN)
        faulty = Batch(names, codes, offsets_of(hosts.lengths + 1), hosts.weights)
        return float(judge.verdicts(faulty).anomalies.mean()) if len(faulty) else None

    return facts | {
        "finds_new_event": share_flagged(np.ones(trials, bool), np.full(trials, UNKNOWN)),
        "finds_misplaced_event": share_flagged(is_misplaced, known),
    }
