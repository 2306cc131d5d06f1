"""The one way to judge a log. `score`, `audit`, a state, a stream and the report all call `judge_log`."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from functools import cache, partial
from operator import add, attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.accepting import Review
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.selection import joined, select
from pdfa_spark.scoring.summary import Summary
from pdfa_spark.scoring.tally import News, Sums, Tally
from pdfa_spark.traces.batch import Batch


class When(Enum):
    """When the verdicts are computed."""

    ON_DEMAND = auto()  # each time that the rows are read, and once more for the summary
    WITH_ROWS = auto()  # once, as the rows are read. The summary is ready after that.
    NOW = auto()  # once, and they are kept. So bad input shows before any row is written.


class Judged(NamedTuple):
    """A batch with its verdicts, and what a caller adds to them."""

    verdicts: Verdicts
    reviewed: Review
    news: News | None = None  # if earlier runs have judged these traces in part
    sums: Sums | None = None  # to be added up over the log
    beside: Any = None  # to be kept beside the rows; it tells its size as `nbytes`

    @property
    def alarms(self) -> Array:
        """For each trace, whether it is an anomaly for a cause that is not accepted."""
        return self.verdicts.anomalies & ~self.reviewed.is_accepted

    @staticmethod
    def of(judge: BaseJudge, layout: Layout, batch: Batch) -> "Judged":
        verdicts = judge.verdicts(batch)
        return Judged(verdicts, judge.review(verdicts))


class JudgedLog(NamedTuple):
    """It lasts as long as the log's engine."""

    schema: pa.Schema
    rows: Dataset[pa.RecordBatch]
    beside: Dataset[Any]  # of each batch, as in `Judged`
    tally: Callable[[], Tally]
    judge: BaseJudge
    layout: Layout
    batches: Dataset[Judged]  # judged anew each time that they are read

    def summary(self) -> Summary:
        """Of all the traces, whichever rows were asked for."""
        return Summary.of(self.tally())


def judge_log(
    judge: BaseJudge,
    batches: Dataset[Any],
    layout: Layout,
    when: When,
    judging: Callable[[BaseJudge, Layout, Any], Judged] = Judged.of,
) -> JudgedLog:
    """Judge each batch by `judging`, and give the rows that `layout` asks for, with their summary."""
    layout = replace(layout, added=judge.columns)
    judged = batches.map(partial(judging, judge, layout))
    total: Callable[[], Tally | None]
    if when is When.ON_DEMAND:
        outcomes = judged.map(partial(_outcome, judge, layout, is_tallied=False))
        total = cache(partial(judged.map(partial(_tally, judge)).fold, add))
    elif when is When.WITH_ROWS:
        outcomes, total = judged.map(partial(_outcome, judge, layout)).fold_aside(attrgetter("tally"), add)
    else:
        outcomes, tally = judged.map(partial(_outcome, judge, layout)).keep_and_fold(attrgetter("tally"), add)
        total = lambda: tally  # noqa: E731
    rows = joined(outcomes.map(attrgetter("share")), layout)
    beside = outcomes.map(attrgetter("beside"))
    return JudgedLog(layout.schema, rows, beside, lambda: total() or Tally(), judge, layout, judged)


class _Outcome(NamedTuple):
    share: pa.RecordBatch  # of the rows
    tally: Tally | None
    beside: Any

    @property
    def nbytes(self) -> int:
        return self.share.nbytes + (0 if self.beside is None else self.beside.nbytes)


def _outcome(judge: BaseJudge, layout: Layout, judged: Judged, is_tallied: bool = True) -> _Outcome:
    share = select(judge, judged.verdicts, judged.reviewed, layout)
    return _Outcome(share, _tally(judge, judged) if is_tallied else None, judged.beside)


def _tally(judge: BaseJudge, judged: Judged) -> Tally:
    return replace(
        Tally.of(judge, judged.verdicts, judged.reviewed, judged.news), of_caller=judged.sums or Sums()
    )
