"""Writing reports: of a model with a scored log or a second model, of an audit, and of a log's changes."""

import os
from dataclasses import replace
from operator import attrgetter
from typing import Any

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, shown, write_atomically
from pdfa_spark.core.progress import logged_warnings, phase
from pdfa_spark.detectors.auditor import Auditor
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import parse_options
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.model.record import Model
from pdfa_spark.questions.diff.diff import diff
from pdfa_spark.report.destination import PAGE_FILE
from pdfa_spark.report.page import SUMMARY_KEYS, page
from pdfa_spark.report.run import digest_run
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.views import Views
from pdfa_spark.scoring.edges import edges_to_judge
from pdfa_spark.scoring.score_summary import score_summary
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.store import load_model
from pdfa_spark.traces.cases import Cases
from pdfa_spark.training.calibrating import judge_for
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import train

MAX_CHANGES = 500  # of each kind
NAMED_INPUTS = 20


def write_report(
    model: Model,
    path: PathLike,
    data: Any = None,
    compare: Model | PathLike | None = None,
    *,
    title: str | None = None,
    false_alarm_rate: float | None = None,
    running: bool = False,
    engine: str = "auto",
    master: str | None = None,
    **options: Any,
) -> None:
    """Write the page. With `data` it shows the anomalies there, and with `compare` how that model differs."""
    parse_options(options)  # a misspelt option is refused even where no log is read
    check_report(path, data)
    other = load_model(compare) if isinstance(compare, str | os.PathLike) else compare
    judge, views = judge_for(model, false_alarm_rate, running), Views.of(TrainingLog.of(model))
    parts: dict[str, Any] = {}
    if data is not None:
        opening = open_log(data, model.reading, engine=engine, master=master, carried=[], **options)
        with logged_warnings() as warnings, opening as log, phase("Scoring"):
            log, edges = edges_to_judge(log, model)
            batches = log.traces.keep() if log.is_complete else log.traces  # its survey kept the others
            tally, run = digest_run(views, batches, judge.within(edges, log.is_dated), log.is_dated)
        summary = score_summary(tally, model, judge, log, Ledger.of(model).has_log).with_warnings(warnings)
        parts["run"] = run | _made_from(data, log) | {"summary": summary}
    if other is not None:
        found = diff(model, other, top=MAX_CHANGES)
        second = {key: other.summary.get(key) for key in SUMMARY_KEYS}
        parts["diff"] = found | {
            "limit": MAX_CHANGES,
            "inputs": [*map(shown, paths_of(compare))],
            "model": second,
        }
    _write(path, model, views, judge, title, parts)


def check_report(path: PathLike | None, data: Any) -> None:
    """Refuse a path before the work starts, if it cannot take a report of this data."""
    check_output(path, PAGE_FILE, data)


def write_audit_report(
    path: PathLike, data: Any, log: Log, model: Model, auditor: Auditor, summary: dict[str, Any]
) -> None:
    """Write the page of an audit, whose model was learned from that very log."""
    views = Views.of(TrainingLog.of(model))
    with phase("Counting for the report"):
        _, run = digest_run(views, log.traces, auditor, log.is_dated)
    run |= _made_from(data, log) | {"summary": summary, "isAudit": True}
    _write(path, model, views, None, "Audit", {"run": run})


def write_changes_report(
    path: PathLike, data: Any, log: Log, cases: Dataset[Cases], result: dict[str, Any], top: int
) -> None:
    """Write the page of a result of `changes`, on the graph of a model that is learned from the whole log."""
    if log.is_empty:
        raise InputError("A report of changes needs events, so it does not go with an empty input.")
    batches, reading = cases.map(attrgetter("batch")), log.reading.without_attributes()
    model = train(replace(log, traces=batches, kept_cases=cases, reading=reading), Pipeline(StagedAdaCT()))
    changes = result | _made_from(data, log) | {"limit": top}
    _write(path, model, Views.of(TrainingLog.of(model)), None, "Changes", {"changes": changes})


def _made_from(data: Any, log: Log) -> dict[str, Any]:
    """The facts that the page gives about an input, and about its rows that were left out."""
    paths = paths_of(data)
    return {
        "inputs": [shown(path) for path in paths[:NAMED_INPUTS]],
        "inputCount": len(paths),
        "skippedRows": log.skipped_rows,
        "where": log.reading.where,
    }


def _write(
    path: PathLike, model: Model, views: Views, judge: Judge | None, title: str | None, parts: dict[str, Any]
) -> None:
    with phase("Writing the report"):
        write_atomically(path, page(model, views, judge, title, **parts).encode())
