"""Writing the report of a model, with a scored log or a second model."""

import os
from functools import partial
from typing import Any

from pdfa_spark.core.files import PathLike, shown, write_atomically
from pdfa_spark.core.progress import phase
from pdfa_spark.drift.diff import diff
from pdfa_spark.edges.finding import edges_to_judge
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import parse_options
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.model.record import Model
from pdfa_spark.operations.run_summary import summarize
from pdfa_spark.report.destination import PAGE_FILE
from pdfa_spark.report.page import page
from pdfa_spark.report.run import digest_run, scored
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.views import Views
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.store import load_model
from pdfa_spark.training.calibrating import judge_for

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
    check_output(path, PAGE_FILE)
    other = load_model(compare) if isinstance(compare, str | os.PathLike) else compare
    judge, views = judge_for(model, false_alarm_rate, running), Views.of(TrainingLog.of(model))
    parts: dict[str, Any] = {}
    if data is not None:
        opening = open_log(data, model.reading, engine=engine, master=master, carried=[], **options)
        with opening as log, phase("Scoring"):
            log, edges = edges_to_judge(log, model)
            tally, run = digest_run(views, log.traces, partial(scored, judge.within(edges), log.is_dated))
        summary = summarize(model, judge, tally)
        facts = {"events": tally.new_events.events, "running": running, "summary": summary}
        parts["run"] = run | facts | made_from(data, log)
    if other is not None:
        found = diff(model, other, top=MAX_CHANGES)
        parts["changes"] = found | {"limit": MAX_CHANGES, "inputs": [*map(shown, paths_of(compare))]}
    with phase("Writing the report"):
        write_atomically(path, page(model, views, judge, title, **parts).encode())


def made_from(data: Any, log: Log) -> dict[str, Any]:
    """What the page says of an input, and of the rows of it that were left out."""
    paths = paths_of(data)
    return {
        "inputs": [shown(path) for path in paths[:NAMED_INPUTS]],
        "inputCount": len(paths),
        "skippedRows": log.skipped_rows,
        "where": log.reading.where,
    }
