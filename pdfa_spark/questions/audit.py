"""Auditing a log: its deviant cases, found with no other model than its own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any
from typing import overload as variant  # under its own name, Jedi would not find the input options

import pyarrow as pa

from pdfa_spark.censoring.finding import LONGER_TIME
from pdfa_spark.censoring.profile import read_profiled, with_ids
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import logged_warnings, phase, warn
from pdfa_spark.core.wording import untelling_columns
from pdfa_spark.detectors.auditor import Auditor
from pdfa_spark.detectors.registry import detector_facts
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.engines.results import deliver
from pdfa_spark.engines.sorting import sorted_rows
from pdfa_spark.inputs.columns.names import listed_names
from pdfa_spark.inputs.keywords import InputOptions, Unpack, given_options
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Columns
from pdfa_spark.inputs.read import open_log
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.model.record import Model
from pdfa_spark.questions.public import public
from pdfa_spark.questions.reporting import check_report, write_audit_report
from pdfa_spark.scoring.destination import SCORES_FILE
from pdfa_spark.scoring.judging import JudgedLog, When, judge_log
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.selection import WORST_FIRST
from pdfa_spark.scoring.summary import AuditSummary
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.traces.cases import Cases
from pdfa_spark.training.cleaning import self_judged
from pdfa_spark.training.data import read_training_data
from pdfa_spark.training.pipeline import Pipeline

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

MOST_TRUSTED = 0.5  # the share of deviant cases above which they are no longer the exception
FEWEST_CASES = 100  # in fewer, a slip that came once is a step of 1 case in 100, which is not rare


@variant
def audit(
    data: "DataFrame",
    *,
    only_anomalies: bool = False,
    rows: str = "cases",
    keep: Columns = None,
    top: int | None = None,
    untimed: bool = False,
    report: PathLike | None = None,
    **options: Unpack[InputOptions],
) -> "DataFrame": ...
@variant
def audit(
    data: Any,
    *,
    only_anomalies: bool = False,
    rows: str = "cases",
    keep: Columns = None,
    top: int | None = None,
    untimed: bool = False,
    report: PathLike | None = None,
    **options: Unpack[InputOptions],
) -> pa.Table: ...
@public
def audit(
    data: Any,
    *,
    only_anomalies: bool = False,
    rows: str = "cases",
    keep: Columns = None,
    top: int | None = None,
    untimed: bool = False,
    report: PathLike | None = None,
    **options: Unpack[InputOptions],
) -> "pa.Table | DataFrame":
    """Flag the deviant cases of one log, with no model. Gives a row for each case, worst first.

    The rows are a Spark DataFrame if `data` is one, or else an Arrow table.

    Args:
        only_anomalies: Leave out the rows of normal cases.
        rows: "cases" gives a row for each case, and "events" one for each event.
        keep: Columns of the input to copy into the rows.
        top: Give only this many of the worst cases.
        untimed: Judge no waits.
        report: The path of an HTML report to write.
    """
    own: dict[str, Any] = {
        "only_anomalies": only_anomalies,
        "rows": rows,
        "keep": keep,
        "top": top,
        "untimed": untimed,
        "report": report,
    }
    with open_audit(data, **own, **given_options(**options)) as (judged, _):
        return deliver(judged.rows, judged.schema, data)


def write_audit(data: Any, path: PathLike | None, **options: Any) -> AuditSummary:
    """Write the rows to a path, or as CSV to standard output; returns the summary of all the cases."""
    check_output(path, SCORES_FILE, data)
    with open_audit(data, **options) as (judged, summary), phase("Writing"):
        write_rows(judged.rows, judged.schema, path, format="csv", inputs=data, kind=SCORES_FILE)
    return summary


@contextmanager
def open_audit(
    data: Any,
    *,
    only_anomalies: bool = False,
    rows: str = "cases",
    keep: Columns = None,
    top: int | None = None,
    untimed: bool = False,
    report: PathLike | None = None,
    **options: Any,
) -> Iterator[tuple[JudgedLog, AuditSummary]]:
    """Learn from a log, judge it, and write any `report`. The rows last until the block ends."""
    layout = Layout(rows, only_anomalies, top, has_p_values=False)
    check_report(report, data)
    start_spark_if_asked(options.get("engine", "auto"), options.get("master"))
    with logged_warnings() as warnings, open_log(data, carried=listed_names(keep), **options) as log:
        if log.is_empty:
            raise InputError("An audit needs events, so it does not take --allow-empty.")
        log, _ = read_profiled(log, with_ids, samples=not untimed)
        model, auditor, too_short = _learned(log, untimed)
        layout = replace(layout, kept=log.kept, is_dated=log.is_dated)
        with phase("Auditing"):
            judged = judge_log(auditor, log.traces, layout, When.NOW)
            if rows == "cases" and not top:
                judged = judged._replace(rows=sorted_rows(judged.rows, WORST_FIRST))
        summary = AuditSummary(
            judged.summary() | detector_facts(model), too_short=too_short, skipped_rows=log.skipped_rows
        ).with_warnings(warnings)
        summary.warnings.extend(untelling_columns(summary.get("attributes") or {}))
        if summary.anomalies > MOST_TRUSTED * summary.traces:
            summary.warnings.append(
                "Most cases are flagged: this log has no usual way to deviate from. Read only the worst, "
                "with --top."
            )
        if report is not None:
            write_audit_report(report, data, log, model, auditor, summary)
        yield judged, summary


def _learned(log: Log, untimed: bool) -> tuple[Model, Auditor, bool]:
    """The model of a log, an auditor that knows the log's edges, and whether the log is too short."""
    pipeline = Pipeline(StagedAdaCT(), untimed=untimed)
    assert log.kept_cases is not None, "the log has not been kept"
    cases = log.kept_cases.map(_without_rows)
    bare = replace(log, traces=cases.map(attrgetter("batch")), kept_cases=cases)
    data = read_training_data(bare, pipeline.learner.budget, None, untimed)
    if reason := data.why_too_short():
        warn(f"{reason} So neither order nor waits are judged. {LONGER_TIME}")
        data = read_training_data(replace(bare, is_complete=True), pipeline.learner.budget, None, untimed)
        return *self_judged(data, pipeline, log.reading, judged_below=0.0), True
    data.warn_if_little_is_learned()
    if data.intake.traces < FEWEST_CASES:
        warn(
            "The log has only %s to compare. Below about %d, some faults are missed. Audit a longer period.",
            f"{data.intake.traces} case{'s' * (data.intake.traces != 1)}",
            FEWEST_CASES,
        )
    is_short = data.intake.traces < TUNING.little_used * data.intake.cases
    model, auditor = self_judged(data, pipeline, log.reading, TUNING.negligible if is_short else math.inf)
    return model, auditor.within(data.edges), False


def _without_rows(cases: Cases) -> Cases:
    return cases._replace(batch=replace(cases.batch, cases=None, input_rows=None))
