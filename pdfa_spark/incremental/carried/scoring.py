"""Scoring with `--state`: every case that was held or is in the input, and the alarms that are new."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.incremental.carried.history import scored_run
from pdfa_spark.incremental.carried.movement import Movement
from pdfa_spark.incremental.carried.parting import Parting, Turnover
from pdfa_spark.incremental.carried.run import State, StateRun, begin_run, open_state
from pdfa_spark.incremental.carried.run_input import RunInput
from pdfa_spark.incremental.carried.visits import Visits
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.inputs.columns.attributes import check_learned
from pdfa_spark.inputs.columns.names import listed_names
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Columns, Duration
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.judging import Judged, JudgedLog, When, judge_log
from pdfa_spark.scoring.layout import NEW_ALARM, Layout
from pdfa_spark.scoring.score_summary import score_summary
from pdfa_spark.scoring.summary import ScoreSummary
from pdfa_spark.scoring.tally import News, Sums

_STANDSTILL = (
    "Held cases are at a standstill: they have stalled, or events are missing. If this was a day off, name "
    "it with --days-off."
)


@dataclass(frozen=True)
class CarriedScores:
    """A run that has been computed, and has written nothing. It lasts as long as the log's engine.

    Write the rows, and then commit. A kill between the two leaves a state that gives the same rows again.
    """

    judged: JudgedLog  # beside its rows are the cases that stay
    summary: ScoreSummary
    _step: StateRun
    _turnover: Turnover

    @property
    def history(self) -> list[dict[str, Any]]:
        """The state's runs as they would be after a commit, oldest first. The last is this one."""
        line = {"now": self._step.summary(self._turnover)["now"]} | scored_run(self.summary)
        return self._step.state.journal.with_line(line, self._step.new.replaces_last).history

    def commit(self) -> None:
        self._step.commit(self.judged.beside, self._turnover, scored_run(self.summary))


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
    layout = replace(layout, kept=pa.schema([NEW_ALARM, *step.kept]))
    judging = partial(_judge_visits, step.parting, step.before.now, step.after.now)
    with phase("Scoring"):
        judged = judge_log(judge.within(step.parting.edges), step.visits, layout, When.NOW, judging)
    state.folder.check_unchanged()

    tally = judged.tally()
    turnover, movement = (
        tally.of_caller.get("turnover", Turnover()),
        tally.of_caller.get("movement", Movement()),
    )
    of_state = step.summary(turnover) | movement.summary() | {"earlier_alarms": tally.earlier_alarms}
    doubts = [_STANDSTILL] if of_state["standstill"] else []
    summary = score_summary(tally, model, judge, log, Ledger.of(model).has_log, doubts)
    summary.state = of_state
    return CarriedScores(judged, summary, step, turnover)


def _judge_visits(
    parting: Parting, since: int | None, now: int | None, judge: BaseJudge, layout: Layout, visits: Visits
) -> Judged:
    """Judge the visits of one batch, and find which of them stay. The run goes from `since` to `now`."""
    judged = Judged.of(judge, layout, visits.batch)
    elapsed = float(parting.calendar.seconds_between(since or 0, now or 0))
    verdicts = judged.verdicts
    flagged = visits.marks.alarmed | verdicts.anomalies & judged.reviewed.is_accepted
    movement = Movement.of(visits.with_alarms(flagged), verdicts.traces.steps, parting, since, now)
    visits = visits.without_alarms(_are_alarms_accepted(visits, judged))
    new_alarms = judged.alarms & ~visits.marks.alarmed
    staying = parting.staying(visits.with_alarms(new_alarms), parting.fates(visits, verdicts.traces.ends))
    return judged._replace(
        verdicts=_with_column(verdicts, new_alarms),
        news=News(visits.is_new, new_alarms, _trials(visits, verdicts, new_alarms, elapsed)),
        sums=Sums(turnover=staying.turnover, movement=movement),
        beside=staying,
    )


def _are_alarms_accepted(visits: Visits, judged: Judged) -> Array:
    """For each visit, whether all that an earlier run can have flagged it for is now accepted.

    Such an alarm is forgotten, so that a second fault of the case raises a new one.
    """
    explained, is_accepted, met = judged.reviewed
    batch, rows = visits.batch, np.unique(met.owners)
    blamed = np.minimum(batch.offsets[rows] + explained.places[rows], batch.offsets[rows + 1] - 1)
    result = is_accepted.copy()
    result[rows] |= visits.is_new[blamed]
    return result


def _trials(visits: Visits, verdicts: Verdicts, new_alarms: Array, elapsed: float) -> Array:
    """Each case's share of one chance of a false alarm in this run, which lasted `elapsed` seconds.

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
