"""Scoring a log."""

from dataclasses import replace
from functools import partial
from operator import add, attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.engines.results import deliver
from pdfa_spark.incremental.carried.clock import check_state_options
from pdfa_spark.incremental.carried.scoring import open_carried_scores
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.inputs.columns.attributes import check_learned
from pdfa_spark.inputs.columns.names import listed_names
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Columns, Duration
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.destination import SCORES_FILE
from pdfa_spark.scoring.edges import edges_to_judge
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.selection import joined, select
from pdfa_spark.scoring.summary import summarize
from pdfa_spark.scoring.tally import Tally
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.calibrating import judge_for


def score(
    model: Model,
    data: Any,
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
) -> Any:
    """A row for each trace or event: a lazy Spark DataFrame if `data` is one, otherwise an Arrow table.

    With `state` a DataFrame is computed at once, since the held cases that it is made from will be replaced.
    """
    judge, layout = judge_for(model, false_alarm_rate, running), Layout(rows, only_anomalies, top)
    check_state_options(state, timeout, redo)
    if state is not None:
        with open_carried_scores(
            model, judge, layout, data, state, timeout, keep=keep, redo=redo, **options
        ) as scores:
            result = deliver(scores.rows, scores.schema, data)
            result = result.localCheckpoint() if is_spark_frame(data) else result
            scores.commit()
        return result
    with open_log(data, model.reading, carried=listed_names(keep), **options) as log:
        log, judge, layout = _surveyed(log, model, judge, layout)
        return deliver(joined(log.traces.map(partial(_share, judge, layout)), layout), layout.schema, data)


def write_scores(
    model: Model,
    data: Any,
    path: PathLike | None,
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
) -> dict[str, Any]:
    """Write the rows to a path, or as CSV to standard output; returns the summary of all the traces."""
    judge, layout = judge_for(model, false_alarm_rate, running), Layout(rows, only_anomalies, top)
    check_state_options(state, timeout, redo)
    check_output(path, SCORES_FILE, data)
    if state is not None:
        options |= {"keep": keep, "redo": redo, "output": path}
        with open_carried_scores(model, judge, layout, data, state, timeout, **options) as scores:
            write_rows(scores.rows, scores.schema, path, format="csv", inputs=data, kind=SCORES_FILE)
            scores.commit()
        return scores.summary
    with open_log(data, model.reading, carried=listed_names(keep), **options) as log, phase("Scoring"):
        log, judge, layout = _surveyed(log, model, judge, layout)
        scored, tally = log.traces.map(partial(_scored, judge, layout)).fold_aside(attrgetter("tally"), add)
        if path is None:  # printed rows cannot be taken back, so bad input must show before the first
            scored = scored.keep()
        result = joined(scored.map(attrgetter("share")), layout)
        write_rows(result, layout.schema, path, format="csv", inputs=data, kind=SCORES_FILE)
    total = tally() or Tally()
    return summarize(model, judge, total, Ledger.of(model).has_log(total.digests))


def _surveyed(log: Log, model: Model, judge: Judge, layout: Layout) -> tuple[Log, Judge, Layout]:
    """The log after its survey, a judge that knows its edges, and the layout with what the log offers."""
    check_learned(log.reading.attributes, model.reading.attributes)
    log, edges = edges_to_judge(log, model)
    layout = replace(layout, has_values=judge.attributes is not None, kept=log.kept, is_dated=log.is_dated)
    return log, judge.within(edges), layout


class _Scored(NamedTuple):
    share: pa.RecordBatch  # of the result
    tally: Tally

    @property
    def nbytes(self) -> int:
        return self.share.nbytes


def _share(judge: Judge, layout: Layout, batch: Batch) -> pa.RecordBatch:
    verdicts = judge.verdicts(batch)
    return select(judge, verdicts, judge.explain(verdicts), layout)


def _scored(judge: Judge, layout: Layout, batch: Batch) -> _Scored:
    verdicts = judge.verdicts(batch)
    explained = judge.explain(verdicts)
    return _Scored(select(judge, verdicts, explained, layout), Tally.of(judge, verdicts, explained))
