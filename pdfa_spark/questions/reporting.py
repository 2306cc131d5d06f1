"""Writing reports: of a model with a log or a second model, and of `audit`, `changes` and `explain`."""

import os
import shlex
from dataclasses import replace
from operator import attrgetter
from typing import Any

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, shown, write_atomically
from pdfa_spark.core.progress import logged_warnings, phase, warn
from pdfa_spark.detectors.auditor import Auditor
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.incremental.carried.clock import check_state_options
from pdfa_spark.incremental.carried.history import state_info
from pdfa_spark.incremental.carried.run import open_state
from pdfa_spark.incremental.carried.scoring import score_carried
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.inputs.columns.attributes import check_learned
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Duration, parse_options
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.model.record import Model
from pdfa_spark.questions.comparing.compare import FALSE_ALARM_RATE
from pdfa_spark.questions.diff.changed_arrows import changed_arrows
from pdfa_spark.questions.diff.diff import diff
from pdfa_spark.report.destination import PAGE_FILE
from pdfa_spark.report.page import SUMMARY_KEYS, page
from pdfa_spark.report.run import JudgedRun, pack_run
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.views import Views
from pdfa_spark.scoring.edges import edges_to_judge
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.score_summary import score_summary
from pdfa_spark.scoring.summary import Summary
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.store import load_model
from pdfa_spark.traces.cases import Cases
from pdfa_spark.training.calibrating import judge_for
from pdfa_spark.training.data import read_training_data
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import fit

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
    state: PathLike | None = None,
    timeout: Duration = None,
    model_path: PathLike | None = None,
    engine: str = "auto",
    master: str | None = None,
    **options: Any,
) -> None:
    """Write the page. With `data` it shows the anomalies there, and with `compare` how that model differs.

    With a `state`, `data` is judged as `score` would judge it there, but the state is left as it is.
    `model_path` goes into the command that accepts a cause.
    """
    parse_options(options)  # a misspelt option is refused even where no log is read
    check_report(path, data)
    check_state_options(state, timeout, redo=False)
    parts: dict[str, Any] = {"nights": state and _nights(state), "accept": _accept_command(model_path)}
    with logged_warnings() as warnings:
        other = load_model(compare) if isinstance(compare, str | os.PathLike) else compare
        judge = judge_for(model, false_alarm_rate, running)
        second = None if other is None else TrainingLog.of(other, model.automaton)
        views = Views.of(TrainingLog.of(model), second=second)
        if data is not None:
            options |= {"engine": engine, "master": master, "carried": [], "uncut": state is not None}
            with open_log(data, model.reading, **options) as log:
                check_learned(log.reading.attributes, model.reading.attributes)
                if state is None:
                    run = _scored_run(model, views, judge, log)
                else:
                    run, parts["nights"] = _carried_run(model, views, judge, log, state, timeout)
            parts["run"] = run | _made_from(data, log)
        if other is not None:
            found = _compared(views, model, other, false_alarm_rate or FALSE_ALARM_RATE)
            parts["diff"] = found | {"inputs": [*map(shown, paths_of(compare))]}
    _write(path, model, views, judge, title, parts | {"warnings": warnings})


def _scored_run(model: Model, views: Views, judge: Judge, log: Log) -> dict[str, Any]:
    with phase("Scoring"):
        log, edges = edges_to_judge(log, model)
        batches = log.traces.keep() if log.is_complete else log.traces  # its survey kept the others
        run = JudgedRun.judging(views, batches, judge.within(edges, log.is_dated), log.is_dated)
        summary = score_summary(run.log.tally(), model, judge, log, Ledger.of(model).has_log)
        return pack_run(model, views, run, summary)


def _carried_run(
    model: Model, views: Views, judge: Judge, log: Log, state: PathLike, timeout: Duration
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Judge the log with the held cases, and commit nothing. Also gives the state's runs, up to this one."""
    with open_state(state, "score") as opened:
        scores = score_carried(model, judge, Layout(), log, opened, timeout, name=None)
        return pack_run(model, views, JudgedRun.of(views, scores.judged), scores.summary), scores.history


def _nights(state: PathLike) -> list[dict[str, Any]]:
    info = state_info(state)
    if info is None or info["command"] != "score":
        raise InputError(
            f"{shown(state)} holds no state of `score`. Name the folder that score --state was given."
        )
    return list(info["runs"])


def _accept_command(model_path: PathLike | None) -> str | None:
    """The start of the command that accepts a cause, quoted for a POSIX shell. An id needs no quotes."""
    if model_path is None:
        return None
    name = shown(model_path)
    return shlex.join(["pdfa-spark", "accept", f"./{name}" if name.startswith("-") else name])


def _compared(views: Views, model: Model, other: Model, rate: float) -> dict[str, Any]:
    found = diff(model, other, top=MAX_CHANGES, false_alarm_rate=rate)
    return found | {
        "limit": MAX_CHANGES,
        "rate": rate,
        "model": {key: other.summary.get(key) for key in SUMMARY_KEYS},
        "arrows": changed_arrows(views, [model, other], found, rate),
    }


def check_report(path: PathLike | None, data: Any) -> None:
    """Refuse a path before the work starts, if it cannot take a report of this data."""
    check_output(path, PAGE_FILE, data)


def write_audit_report(
    path: PathLike, data: Any, log: Log, model: Model, auditor: Auditor, summary: Summary
) -> None:
    """Write the page of an audit, whose model was learned from that very log."""
    views = Views.of(TrainingLog.of(model))
    with phase("Counting for the report"):
        run = pack_run(model, views, JudgedRun.judging(views, log.traces, auditor, log.is_dated), summary)
    run |= _made_from(data, log) | {"isAudit": True}
    _write(path, model, views, None, "Audit", {"run": run})


def write_changes_report(
    path: PathLike,
    data: Any,
    log: Log,
    cases: Dataset[Cases],
    result: dict[str, Any],
    top: int,
    warnings: list[str],
) -> None:
    """Write the page of a result of `changes`."""
    log = replace(log, traces=cases.map(attrgetter("batch")), kept_cases=cases)
    _write_of_log(
        path,
        log,
        "Changes",
        {"changes": result | _made_from(data, log) | {"limit": top}, "warnings": warnings},
    )


def write_explain_report(
    path: PathLike, data: Any, log: Log, result: dict[str, Any], warnings: list[str]
) -> None:
    """Write the page of a result of `explain`."""
    _write_of_log(path, log, "Rules", {"explained": result | _made_from(data, log), "warnings": warnings})


def _write_of_log(path: PathLike, log: Log, title: str, parts: dict[str, Any]) -> None:
    """Write a page on the graph of a model that is learned from the whole log."""
    if log.is_empty:
        raise InputError(f"A report of {title.lower()} needs events, so it does not go with an empty input.")
    log, pipeline = replace(log, reading=log.reading.without_attributes()), Pipeline(StagedAdaCT())
    data = read_training_data(log, pipeline.learner.budget, None, untimed=False)
    if reason := data.why_too_short():
        warn(f"{reason} So the report's graph takes every case as whole.")
        data = read_training_data(
            replace(log, is_complete=True), pipeline.learner.budget, None, untimed=False
        )
    model = fit(data, pipeline, log, records=())
    _write(path, model, Views.of(TrainingLog.of(model)), None, title, parts)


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
