"""A row for each trace: its probability, its verdict and the explanation."""

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.accepting import Review
from pdfa_spark.detectors.causes import cause_ids
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.whereabouts import kept_for_traces, step_columns, times_at
from pdfa_spark.traces.batch import Batch

_PLAIN = Layout()


def score_batch(judge: BaseJudge, batch: Batch) -> pa.RecordBatch:
    verdicts = judge.verdicts(batch)
    return case_rows(judge, verdicts, judge.review(verdicts), Layout(added=judge.columns))


def case_names(batch: Batch) -> pa.Array:
    """Traces with no case are numbered from 1."""
    cases = pa.array(np.arange(1, len(batch) + 1)) if batch.cases is None else batch.cases
    return cases.cast(pa.string())


def _objector_names(judge: BaseJudge) -> pa.Array:
    """The text of `flagged_by` for each set of objectors: joined by +, with order and counts as `both`."""
    names = [
        "+".join(each.name for bit, each in enumerate(judge.objectors) if bits >> bit & 1)
        for bits in range(1 << len(judge.objectors))
    ]
    return pa.array([name.replace("order+counts", "both") or None for name in names], pa.string())


def _log_probs(traces: Traces, without_end: bool) -> Array:
    """The probability of each trace as a whole case, wherever it is thought to have begun."""

    def totals(steps: Walk) -> Array:
        return steps.prefix_log_probs.copy() if without_end else steps.trace_log_probs

    log_probs, moved = totals(traces.steps), np.flatnonzero(traces.began_earlier)
    if len(moved):
        log_probs[moved] = totals(walk(traces.automaton, traces.batch.take(moved)))
    return log_probs


def case_rows(
    judge: BaseJudge, verdicts: Verdicts, reviewed: Review, layout: Layout = _PLAIN
) -> pa.RecordBatch:
    """A row for every trace of a batch."""
    traces, explained = verdicts.traces, reviewed.explained
    batch, steps, lengths = traces.batch, traces.steps, traces.batch.lengths
    each_trace, is_dated = np.arange(len(batch)), layout.is_dated
    columns = {
        "case": case_names(batch),
        "length": lengths,
        "log_prob": _log_probs(traces, judge.running),
        "surprise": explained.bits,
        "p_value": verdicts.p_values,
        "anomaly": verdicts.anomalies,
        "position": pa.array(explained.places + 1, mask=explained.places < 0),
        "event": events_at(batch, explained.places),
        "expected": explained.expected,
        "reason": explained.reasons,
        "flagged_by": _objector_names(judge).take(verdicts.objections),
        "repair": explained.repairs,
        "new_events": steps.new_events(),
        "deviation": verdicts.deviations,
        "open": traces.running,
        "began_earlier": traces.began_earlier,
        "cause_id": cause_ids(explained.causes),
        "cause_accepted": reviewed.is_accepted,
        "start": times_at(batch, each_trace, np.zeros_like(lengths), is_dated),
        "end": times_at(batch, each_trace, lengths, is_dated),
        **step_columns(judge, verdicts, each_trace, explained.places, is_dated),
    }
    return layout.record_batch(columns, kept_for_traces(batch, explained.places))
