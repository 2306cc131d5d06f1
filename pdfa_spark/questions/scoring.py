"""Scoring a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import logged_warnings, phase
from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.engines.results import deliver
from pdfa_spark.incremental.carried.clock import check_state_options
from pdfa_spark.incremental.carried.scoring import open_carried_scores
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.inputs.columns.attributes import check_learned
from pdfa_spark.inputs.columns.names import listed_names
from pdfa_spark.inputs.options import Columns, Duration
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.destination import SCORES_FILE
from pdfa_spark.scoring.edges import edges_to_judge
from pdfa_spark.scoring.judging import JudgedLog, When, judge_log
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.score_summary import score_summary
from pdfa_spark.scoring.summary import ScoreSummary
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.training.calibrating import judge_for


def score(model: Model, data: Any, **options: Any) -> Any:
    """A row for each trace or event: a lazy Spark DataFrame if `data` is one, otherwise an Arrow table.

    With `state` a DataFrame is computed at once, since the held cases that it is made from will be replaced.
    """
    with open_scores(model, data, When.ON_DEMAND, **options) as (judged, _):
        result = deliver(judged.rows, judged.schema, data)
        return (
            result.localCheckpoint() if options.get("state") is not None and is_spark_frame(data) else result
        )


def check(model: Model, data: Any, output: PathLike | None, **options: Any) -> ScoreSummary:
    """Return the summary of all the traces. The rows are written to `output`, if there is one."""
    if output is not None:
        return write_scores(model, data, output, **options)
    with open_scores(model, data, When.ON_DEMAND, **options) as (_, summarize), phase("Scoring"):
        return summarize()


def write_scores(model: Model, data: Any, path: PathLike | None, **options: Any) -> ScoreSummary:
    """Write the rows to a path, or as CSV to standard output; returns the summary of all the traces."""
    check_output(path, SCORES_FILE, data)
    when = When.NOW if path is None else When.WITH_ROWS  # printed rows cannot be taken back
    with open_scores(model, data, when, path, **options) as (judged, summarize), phase("Scoring"):
        write_rows(judged.rows, judged.schema, path, format="csv", inputs=data, kind=SCORES_FILE)
        return summarize()


@contextmanager
def open_scores(
    model: Model,
    data: Any,
    when: When,
    output: PathLike | None = None,
    /,
    *,
    false_alarm_rate: float | None = None,
    running: bool = False,
    only_anomalies: bool = False,
    rows: str = "cases",
    keep: Columns = None,
    top: int | None = None,
    state: PathLike | None = None,
    timeout: Duration = None,
    redo: bool = False,
    **options: Any,
) -> Iterator[tuple[JudgedLog, Callable[[], ScoreSummary]]]:
    """Yield the judged log, and a function that gives its summary. `output` is where the caller will write.

    A state is committed when the block ends without an error.
    """
    judge, layout = judge_for(model, false_alarm_rate, running), Layout(rows, only_anomalies, top)
    check_state_options(state, timeout, redo)
    with logged_warnings() as warnings:
        if state is not None:
            with open_carried_scores(
                model, judge, layout, data, state, timeout, keep=keep, redo=redo, output=output, **options
            ) as scores:
                yield scores.judged, lambda: scores.summary.with_warnings(warnings)
                scores.commit()
            return
        with open_log(data, model.reading, carried=listed_names(keep), **options) as log:
            check_learned(log.reading.attributes, model.reading.attributes)
            log, edges = edges_to_judge(log, model)
            layout = replace(layout, kept=log.kept, is_dated=log.is_dated)
            with phase("Scoring"):
                judged = judge_log(judge.within(edges, log.is_dated), log.traces, layout, when)

            def summarize() -> ScoreSummary:
                summary = score_summary(judged.tally(), model, judge, log, Ledger.of(model).has_log)
                return summary.with_warnings(warnings)

            yield judged, summarize
