"""Scoring with `--state`: every case that was held or is in the input, and the alarms that are new."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.verdicts import Verdicts
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.incremental.carried.movement import Movement
from pdfa_spark.incremental.carried.parting import Parting, Staying, Turnover, add_sums
from pdfa_spark.incremental.carried.run import RunInput, State, StateRun, begin_run, open_state
from pdfa_spark.incremental.carried.visits import Visits
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.inputs.columns.attributes import check_learned
from pdfa_spark.inputs.columns.names import listed_names
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Columns, Duration
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.layout import NEW_ALARM, Layout
from pdfa_spark.scoring.selection import joined, select
from pdfa_spark.scoring.summary import summarize
from pdfa_spark.scoring.tally import News, Tally
from pdfa_spark.traces.span import seconds_between


class _Scored(NamedTuple):
    share: pa.RecordBatch  # of the result
    tally: Tally
    staying: Staying
    movement: Movement

    @property
    def nbytes(self) -> int:
        return self.share.nbytes + self.staying.nbytes


@dataclass(frozen=True)
class CarriedScores:
    """A run that has been computed, and has written nothing. It lasts as long as the log's engine.

    Write the rows, and then commit. A kill between the two leaves a state that gives the same rows again.
    """

    rows: Dataset[pa.RecordBatch]
    schema: pa.Schema
    summary: dict[str, Any]
    _step: StateRun
    _staying: Dataset[Staying]
    _turnover: Turnover

    def commit(self) -> None:
        self._step.commit(self._staying, self._turnover)


@contextmanager
def open_carried_scores(
    model: Model,
    judge: Judge,
    layout: Layout,
    data: Any,
    state: PathLike,
    timeout: Duration = None,
    *,
    redo: bool = False,
    keep: Columns = None,
    output: PathLike | None = None,
    **options: Any,
) -> Iterator[CarriedScores]:
    """Judge the held cases and those of `data`, which is read as the model read, with these input options.

    `output` is where the caller will write.
    """
    start_spark_if_asked(options.get("engine", "auto"), options.get("master"))
    with (
        open_state(state, "score", [*paths_of(data), *filter(None, [output])]) as opened,
        open_log(data, model.reading, carried=listed_names(keep), uncut=True, **options) as log,
    ):
        yield score_carried(model, judge, layout, log, opened, timeout, name=None, redo=redo)


def score_carried(
    model: Model,
    judge: Judge,
    layout: Layout,
    log: Log,
    state: State,
    timeout: Duration,
    name: str | None,
    redo: bool = False,
) -> CarriedScores:
    """As `open_carried_scores`, for a log that was opened with `uncut=True`.

    A `name` tells the input from all others, as the id of a stream's batch does. Without one, its events do.
    """
    check_learned(log.reading.attributes, model.reading.attributes)
    step = begin_run(state, RunInput.of(log, state.journal, name, redo), model, timeout)
    judge = judge.within(step.parting.edges)
    layout = replace(layout, has_values=judge.attributes is not None, kept=pa.schema([NEW_ALARM, *step.kept]))
    with phase("Scoring"):
        scored = step.visits.map(
            partial(_score, judge, layout, step.parting, step.before.now, step.after.now)
        ).keep()
        sums = scored.map(lambda each: (each.tally, each.staying.turnover, each.movement)).fold(add_sums)
    tally, turnover, movement = sums or (Tally(), Turnover(), Movement())
    state.folder.check_unchanged()
    summary = summarize(model, judge, tally, Ledger.of(model).has_log(tally.digests)) | {
        "allows_for_open_cases": True
    }
    summary["state"] = step.summary(turnover) | movement.summary() | {"earlier_alarms": tally.earlier_alarms}
    rows = joined(scored.map(attrgetter("share")), layout)
    return CarriedScores(rows, layout.schema, summary, step, scored.map(attrgetter("staying")), turnover)


def _score(
    judge: Judge, layout: Layout, parting: Parting, since: int | None, now: int | None, visits: Visits
) -> _Scored:
    elapsed = float(seconds_between(since or 0, now or 0))
    verdicts = judge.verdicts(visits.batch)
    explained, ends = judge.explain(verdicts), verdicts.traces.ends
    new_alarms = verdicts.anomalies & ~visits.marks.alarmed
    news = News(visits.is_new, new_alarms, _trials(visits, verdicts, new_alarms, elapsed))
    fates = parting.fates(visits, ends)
    return _Scored(
        select(judge, _with_column(verdicts, new_alarms), explained, layout),
        Tally.of(judge, verdicts, explained, news),
        parting.staying(visits.with_alarms(new_alarms), fates),
        Movement.of(visits, verdicts.traces.steps, parting.edges.process, since, now),
    )


def _trials(visits: Visits, verdicts: Verdicts, new_alarms: Array, elapsed: float) -> Array:
    """How much of a chance each case had to raise a false alarm in this run, which lasted so many seconds.

    One with new events had a whole chance. A silent one can only become overdue, so it counts by the share
    of its silence that is new. Else a million waiting cases would hide any excess among the others.
    """
    ends = verdicts.traces.ends
    share_of_silence = elapsed / np.maximum(ends.silences, max(elapsed, 1e-6)) if ends else 1.0
    return np.where((visits.new_lengths > 0) | new_alarms, 1.0, share_of_silence) * ~visits.marks.alarmed


def _with_column(verdicts: Verdicts, new_alarms: Array) -> Verdicts:
    """The verdicts with `new_alarm` as the first kept column of their events."""
    batch = verdicts.traces.batch
    assert batch.input_rows is not None
    table, _, of_events = batch.input_rows
    cells = np.zeros(len(table), bool)
    cells[of_events] = np.repeat(new_alarms, batch.lengths)
    rows = batch.input_rows._replace(table=table.add_column(2, NEW_ALARM, [cells]))
    return verdicts._replace(traces=verdicts.traces._replace(batch=replace(batch, input_rows=rows)))
