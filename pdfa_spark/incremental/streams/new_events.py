"""The rows of a micro-batch as a log, without the bad ones, and the times of each partition's events."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import logger, warn
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.incremental.streams.collecting import PARTITION, PATH
from pdfa_spark.incremental.streams.message_lines import NUMBER, SENDER
from pdfa_spark.incremental.streams.messages import open_messages
from pdfa_spark.incremental.streams.new_files import open_new_files
from pdfa_spark.inputs.carrying import Carrying, kept_columns
from pdfa_spark.inputs.columns.clocks import with_clock
from pdfa_spark.inputs.columns.date_formats import UNREADABLE
from pdfa_spark.inputs.columns.times import TimeParser, time_values
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.grouping.by_case import CaseGrouper
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.grouping.dates import settle_dates
from pdfa_spark.inputs.grouping.events import Events, read_events
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.plan import Plan, make_plan
from pdfa_spark.inputs.read import Input, read_log
from pdfa_spark.inputs.rows import RowCounts, Rows
from pdfa_spark.inputs.sources.choice import open_source
from pdfa_spark.inputs.sources.source import Scan, Source
from pdfa_spark.model.reading import Reading

_ROW = pa.schema({"_pdfa_row": pa.int64()})


class MicroBatchLog(NamedTuple):
    log: Log  # uncut
    times: list[Array]  # in microseconds, for each Kafka partition; any other source is one partition


@dataclass(frozen=True, kw_only=True, eq=False)
class _ReadRows(Source):
    """Rows that have been read and kept already."""

    blocks: Dataset[Rows]
    size: int

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        return Scan(self.blocks, self.size, is_kept=True)


class _ReadLines(_ReadRows):
    """Each block is from one partition or file, which the rows of a result name."""

    has_files = True


def read_new_events(
    rows: pa.Table, engine: Engine, options: Options, remembered: Reading, keep: Sequence[str]
) -> MicroBatchLog:
    """Read the collected `rows` on the driver, with the `remembered` options, into a log on `engine`."""
    reading = with_clock(remembered, options, remembered)
    nothing = Log(engine, engine.distribute([]), 0, reading, is_timed=True, is_dated=True)
    nothing = replace(nothing, is_complete=False, is_empty=True)
    if SENDER in rows.column_names:  # unlike an export, messages never come newest first
        remembered = replace(remembered, ties_from_top=True)
    with closing(EmbeddedEngine()) as driver:
        if (source := _open(rows, driver, options, remembered, keep)) is None:
            return MicroBatchLog(nothing, [])
        plan = replace(make_plan(source, driver, options, remembered), cutting=Cutting())
        if plan.roles.trace:
            raise InputError("Each row of this stream holds a whole trace. Score it with pdfa_spark.ml.")
        columns = [*plan.columns, *plan.choice.columns, *kept_columns(source.head, source.name, keep).names]
        blocks = source.read(driver, columns, plan.conditions).rows.keep()
        # A row that is no event still tells how far its partition has been read.
        every_row = source.read(driver, plan.columns, []).rows.keep() if plan.conditions else blocks
        plan = replace(plan, time_parser=_clock_of(every_row, source, plan))
        times = _times_by_partition(every_row, plan, rows)

        if (good := _good_rows(source, blocks, plan)) is None:
            return MicroBatchLog(nothing, times)
        log = read_log(Input(driver, good, replace(plan, conditions=[]), options), carried=keep)
        return MicroBatchLog(
            replace(log, engine=engine, traces=engine.distribute(log.traces.gather())), times
        )


def _open(
    rows: pa.Table, engine: Engine, options: Options, remembered: Reading, keep: Sequence[str]
) -> Source | None:
    """Open the messages, files or events in `rows`. None if they hold nothing."""
    if not len(rows):
        return None
    if SENDER in rows.column_names:
        return open_messages(rows, options, remembered, keep)
    if PATH in rows.column_names:
        return open_new_files(rows[PATH].to_pylist(), engine, options, remembered)
    events = rows.drop_columns(PARTITION) if PARTITION in rows.column_names else rows
    return replace(open_source(events, engine, options, remembered), name="the micro-batch")


def _times_by_partition(blocks: Dataset[Rows], plan: Plan, collected: pa.Table) -> list[Array]:
    """Parse the times of each partition into microseconds, without those that cannot be read."""
    clock, found = plan.time_parser, defaultdict(list)
    if clock is None or not clock.is_dated:
        return []
    # Rows that have this column are numbered by their place in `collected`.
    partitions = encode(collected[PARTITION]).codes if PARTITION in collected.column_names else None
    for block in filter(len, blocks.collect()):
        ticks = clock.read(time_values([field.of(block.table) for field in plan.roles.time]))
        is_readable = ticks.ticks != UNREADABLE
        times = clock.microseconds(ticks.take(is_readable))
        if partitions is None:
            found[block.origin.name if NUMBER in collected.column_names else ""].append(times)
            continue
        own = partitions[np.asarray(block.numbers)[is_readable] - 1]
        for partition in np.unique(own):
            found[partition].append(times[own == partition])
    return [np.concatenate(parts) for parts in found.values()]


def _good_rows(source: Source, blocks: Dataset[Rows], plan: Plan) -> Source | None:
    """The rows that are events, or None if there are none. Bad ones are refused or reported."""
    good, tally = blocks.map(partial(_only_events, plan)).keep_and_fold(attrgetter("dropped"), add)
    if tally:
        _report(tally, plan.skip_bad_rows)
    if not (tally and tally.good):
        return None
    kind = _ReadLines if source.has_files else _ReadRows
    without_counts = good.map(lambda block: replace(block, dropped=RowCounts()))
    return kind(name=source.name, head=source.head, blocks=without_counts, size=tally.good)


def _only_events(plan: Plan, block: Rows) -> Rows:
    """Keep the rows that are events, with the counts of all as `dropped`."""
    events, is_good = _events_of(block, plan), np.zeros(len(block), bool)
    assert events.carried is not None
    is_good[events.carried.columns[-1].to_numpy()] = True
    # A result gives the offset of a message as its line.
    origin = replace(block.origin, unit="line") if block.origin.unit == "message" else block.origin
    return replace(block.only(is_good), origin=origin, dropped=events.tally or RowCounts())


def _clock_of(blocks: Dataset[Rows], source: Source, plan: Plan) -> TimeParser | None:
    if plan.time_parser is None:
        return None
    if (
        plan.time_parser.kind != "dates" and not plan.time_parser.is_dated
    ):  # a stream's times tell the date, or are bad
        return TimeParser("dates")
    grouping = CaseGrouper(1, plan.cutting, True, plan.when_empty, None)
    order = plan.is_date_order_told, plan.earlier_time_format
    return settle_dates(blocks, source.head, plan.roles, plan.time_parser, grouping, plan.reading, *order)[0]


def _events_of(block: Rows, plan: Plan) -> Events:
    """The events of the good rows. Each carries its place in the block."""
    numbered = replace(block, table=block.table.append_column(_ROW[0], pa.array(np.arange(len(block)))))
    return Events.concat(
        list(read_events(iter([numbered]), plan.roles, plan.time_parser, plan.reading, Carrying(_ROW, False)))
    )


def _report(tally: RowCounts, skip_bad_rows: bool) -> None:
    """Refuse bad rows, or warn of them. Unlike a file, a micro-batch may hold nothing else."""
    tally.warn_of_unshaped()
    if tally.caseless:
        logger.info("Left out lines with no case: %s.", f"{tally.caseless:,}")
    if (fault := tally.first) is None:
        return
    count = f"{tally.bad:,} bad {fault.origin.unit}{'s' * (tally.bad > 1)}"
    example = f"{fault.origin.describe(fault.number)} {fault.reason}"
    if skip_bad_rows:
        warn("Skipped %s: %s.", count, example)
        return
    advice = "To leave such rows out and go on from here,"
    if not tally.good:
        advice = (
            "None of it can be used. If the others are like this, skipping would discard them all: check the "
            "input options, and send OTLP as JSON or parse Avro and Protobuf into columns. If they are not,"
        )
    raise InputError(
        f"The stream stopped at {count}: {example}. Nothing of this micro-batch was taken. {advice} start it "
        "again with --skip-bad-rows (skip_bad_rows=True)."
    )
