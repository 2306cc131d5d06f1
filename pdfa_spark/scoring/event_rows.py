"""A row for each event, with a reason for every odd event of an anomaly."""

import math

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.accepting import Review
from pdfa_spark.detectors.causes import cause_ids
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.surprise import odd_log_prob, recovered
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.model.likeliest import END_NAME
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.scores import case_names
from pdfa_spark.scoring.whereabouts import kept_at, step_columns
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import offsets_of


def event_rows(
    judge: BaseJudge, verdicts: Verdicts, reviewed: Review, chosen: Array, layout: Layout
) -> tuple[pa.RecordBatch, Array]:
    """The rows of the chosen traces, and the offsets at which each trace's rows start.

    The end of a trace has a row only if it has a reason.
    """
    traces, anomalies = verdicts.traces.take(chosen), verdicts.anomalies[chosen]
    batch, steps, explained = traces.batch, traces.steps, reviewed.explained
    owners = np.repeat(np.arange(len(batch)), batch.lengths + 1)
    places = np.arange(len(owners)) - steps.offsets[owners]
    is_end, is_new = places == batch.lengths[owners], steps.step_symbols() == UNKNOWN

    log_probs = _without_echoes(traces, anomalies)
    is_judged = anomalies[owners] & ~(is_end & traces.running[owners])
    is_odd = is_judged & (is_new | (log_probs < odd_log_prob(judge.automaton)))
    is_blamed = anomalies[owners] & (places == explained.places[chosen][owners])
    # The blamed step has its trace's reason, which comes after these in the list of all reasons.
    step_reasons = pa.array([None, "new event", "stopped early", "unexpected event"])
    of_findings = np.zeros(len(verdicts.traces.batch.codes) + 1, np.int32)
    for findings in reversed(verdicts.findings.values()):  # the first detector's reason stays
        flagged = findings.flagged
        of_findings[flagged.events] = len(step_reasons) + np.arange(len(flagged.events))
        step_reasons = pa.concat_arrays([step_reasons, flagged.reasons()])
    of_findings = np.where(is_end, 0, of_findings[verdicts.traces.batch.offsets[chosen][owners] + places])
    reasons = np.select(
        [is_blamed, ~is_odd, is_new, is_end], [len(step_reasons) + chosen[owners], of_findings, 1, 2], 3
    )

    is_shown = ~is_end | is_odd | is_blamed
    codes = np.insert(batch.codes, batch.offsets[1:], len(batch.names))
    owners, places = owners[is_shown], places[is_shown]
    columns = {
        "case": case_names(verdicts.traces.batch).take(chosen[owners]),
        "position": places + 1,
        "event": pa.concat_arrays([batch.names.cast(pa.string()), pa.array([END_NAME])]).take(
            codes[is_shown]
        ),
        "surprise": np.abs(log_probs[is_shown]) / math.log(2),
        "reason": pa.concat_arrays([step_reasons, explained.reasons]).take(reasons[is_shown]),
        "anomaly": anomalies[owners],
        "cause_id": cause_ids(explained.causes).take(chosen[owners]),
        "cause_accepted": reviewed.is_accepted[chosen[owners]],
        **step_columns(judge, verdicts, chosen[owners], places, layout.is_dated),
    }
    return layout.record_batch(columns, kept_at(batch, owners, places)), offsets_of(is_shown)[steps.offsets]


def _without_echoes(traces: Traces, anomalies: Array) -> Array:
    """The log-probability of each step. In an anomaly, one odd event does not make the next ones look odd."""
    flagged, log_probs = traces.take(np.flatnonzero(anomalies)), traces.steps.log_probs.copy()
    again = recovered(traces.automaton, flagged.steps, flagged.running)
    log_probs[np.repeat(anomalies, traces.batch.lengths + 1)] = again.log_probs
    return log_probs
