"""One micro-batch as one run of `score --state`: compute, deliver the rows, and then commit."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from threading import get_ident
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, shown
from pdfa_spark.core.hashing import hash_texts
from pdfa_spark.core.progress import logged_warnings, logger, unannounced, warn
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.engines.spark.engine import SparkEngine
from pdfa_spark.incremental.carried.run import open_state
from pdfa_spark.incremental.carried.scoring import CarriedScores, score_carried
from pdfa_spark.incremental.ledger.content import VISIT_NUMBER
from pdfa_spark.incremental.streams.collecting import Collected, collect
from pdfa_spark.incremental.streams.new_events import MicroBatchLog, read_new_events
from pdfa_spark.incremental.streams.position import MicroBatch, snapshot_before, time_reached
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Duration, Options
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.destination import SCORES_FILE
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.scores import case_names
from pdfa_spark.scoring.summary import ScoreSummary
from pdfa_spark.storage.manifest import read_manifest
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.traces.wait_bins import MICROSECONDS
from pdfa_spark.training.calibrating import judge_for

Sink = Callable[[DataFrame, int], object]
OnSummary = Callable[[ScoreSummary, int], object]


@dataclass
class Scorer:
    """The function of a `foreachBatch` query. `score_stream` describes its fields."""

    model: Model
    judge: Judge
    layout: Layout
    options: Options
    keep: list[str]
    state: PathLike
    checkpoint: PathLike
    output: PathLike | None
    output_format: str
    sink: Sink | None
    timeout: Duration
    lateness: float  # seconds
    is_on_spark: bool  # whether the executors judge the open cases, and not the driver
    on_summary: OnSummary | None = None
    accepted_from: PathLike | None = None
    _told: set[str] = field(default_factory=set)

    def __call__(self, micro_batch: DataFrame, number: int) -> None:
        started, session = time.perf_counter(), micro_batch.sparkSession
        batch = MicroBatch(number, self._query_id(session))
        with unannounced(), closing(SparkEngine(session) if self.is_on_spark else EmbeddedEngine()) as engine:
            summary = self.run(batch, collect(micro_batch), engine, session)
        level = logging.WARNING if summary.verdict != "normal" else logging.INFO
        logger.log(level, "%s", verdict_line(number, summary, time.perf_counter() - started))

    def run(
        self, batch: MicroBatch, arrivals: Collected, engine: Engine, session: SparkSession
    ) -> ScoreSummary:
        """Score one micro-batch and commit. Returns the summary of `score`, with the number of `events`."""
        with logged_warnings() as warnings, open_state(self.state, "score") as state:
            before = snapshot_before(batch, state, shown(self.checkpoint))
            self._follow_acceptances()
            with _telling_once(self._told):
                new = read_new_events(arrivals.rows, engine, self.options, self.model.reading, self.keep)
            log = replace(new.log, now=self._now(before.now, arrivals, new))
            scores = score_carried(self.model, self.judge, self.layout, log, state, self.timeout, str(batch))
            rows = _changed_rows(scores, log)
            if len(rows):
                self._deliver(batch, rows, session)
            summary = ScoreSummary(scores.summary.with_warnings(warnings), events=log.size)
            if self.on_summary is not None:  # before the commit, so that a kill can repeat it but not lose it
                self.on_summary(summary, batch.number)
            scores.commit()
        return summary

    def _follow_acceptances(self) -> None:
        """Take over what the saved model accepts by now. The rest of the model stays as it was loaded."""
        if self.accepted_from is None:
            return
        try:
            accepted = read_manifest(self.accepted_from)["summary"].get("accepted", [])
        except (InputError, OSError) as error:
            warn("Cannot reload the accepted causes, so they stay as they were. %s", error)
            return
        if accepted != self.model.accepted:
            self.model = self.model.accepting(accepted)
            self.judge = judge_for(self.model, self.judge.asked_rate)

    def _now(self, earlier: int | None, arrivals: Collected, new: MicroBatchLog) -> int | None:
        """The stream's time follows its events. While none arrive, it moves on with the heartbeat."""
        if not len(arrivals.rows):
            return None if earlier is None else earlier + arrivals.seconds * MICROSECONDS
        reached = time_reached(new.times, earlier)
        if reached is None and any(map(len, new.times)):
            warn(
                "Every new event is in the future, or over a year from the stream's time. Check the "
                "senders' clocks and --time-format."
            )
        return earlier if reached is None else reached - round(self.lateness * MICROSECONDS)

    def _deliver(self, batch: MicroBatch, rows: pa.Table, session: SparkSession) -> None:
        if self.output is not None:
            name = f"batch-{batch.number:010}-{batch.query[:8]}.{self.output_format}"
            with closing(EmbeddedEngine()) as driver:
                path = os.path.join(self.output, name)
                write_rows(driver.distribute(rows.to_batches()), rows.schema, path, kind=SCORES_FILE)
        if self.sink is not None:
            with closing(SparkEngine(session)) as engine:
                batches = rows.combine_chunks().to_batches()
                self.sink(engine.distribute(batches).to_native(rows.schema), batch.number)

    def _query_id(self, session: SparkSession) -> str:
        return str(session.sparkContext.getLocalProperty("sql.streaming.queryId"))


def _changed_rows(scores: CarriedScores, log: Log) -> pa.Table:
    """Keep the rows of cases that have new events or a new alarm. Others have only waited longer."""
    # Sorted once, where Arrow's `is_in` would build its table again for each batch of rows.
    hashes = log.traces.map(lambda batch: hash_texts(case_names(batch))).gather()
    with_news, has_visits = np.sort(np.concatenate([np.zeros(1, np.uint64), *hashes])), math.isfinite(log.gap)

    def changed(rows: pa.RecordBatch) -> pa.RecordBatch:
        cases = pc.replace_substring_regex(rows["case"], VISIT_NUMBER, "") if has_visits else rows["case"]
        own = hash_texts(cases)
        has_news = with_news[np.searchsorted(with_news, own, "right") - 1] == own
        return rows.filter(pc.or_(pa.array(has_news), rows["new_alarm"]))

    return scores.judged.rows.map(changed).to_table(scores.judged.schema)


def verdict_line(number: int, summary: dict[str, Any], seconds: float) -> str:
    state, reasons = summary["state"], [f"{count:,} {name}" for name, count in summary["reasons"].items()]
    excesses = {"excess_alarms": "more alarms than chance", "excess_new_events": "more new events than usual"}
    found = [text for key, text in excesses.items() if summary[key]]
    found += [f"a fault in {each['service']}" for each in summary["slow_services"] if each.get("is_severe")]
    faults = " and ".join([*found, "held cases at a standstill"] if state["standstill"] else found)
    facts = [
        f"events {summary['events']:,}",
        f"new alarms {summary['anomalies']:,}" + (f" ({', '.join(reasons)})" if reasons else ""),
        f"by chance {summary['expected_alarms']:,.1f}",
        f"cases held {state['held']:,}",
        f"time {state['now'] or 'unknown'}",
        f"took {seconds:.1f} s",
    ]
    verdict = summary["verdict"] + (f", with {faults}" if faults else "")
    if causes := [each for each in summary["causes"] if not each["accepted"]]:
        facts.append("largest cause {text} ({cases:,}, id {id})".format(**causes[0]))
    if accepted := [each for each in summary["causes"] if each["accepted"]]:
        facts.append("accepted " + ", ".join("{text} ({cases:,})".format(**each) for each in accepted))
    return f"Micro-batch {number} is {verdict}: {'; '.join(facts)}."


@contextmanager
def _telling_once(told: set[str]) -> Iterator[None]:
    """Log each message on how the rows are read once, and not in every micro-batch. `told` collects them."""
    thread = get_ident()

    def is_news(record: logging.LogRecord) -> bool:
        if record.thread != thread or record.module != "plan":
            return True
        was_told = record.getMessage() in told
        told.add(record.getMessage())
        return not was_told

    logger.addFilter(is_news)
    try:
        yield
    finally:
        logger.removeFilter(is_news)
