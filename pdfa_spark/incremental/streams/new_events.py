"""The rows of a micro-batch as a log, without the bad ones, and the times of each partition's events."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.progress import logger
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.incremental.streams.collecting import PATH
from pdfa_spark.incremental.streams.messages import NUMBER, SENDER, BlockSource, LineSource, open_messages
from pdfa_spark.inputs.carrying import Carrying, kept_columns
from pdfa_spark.inputs.columns.clocks import with_clock
from pdfa_spark.inputs.columns.date_formats import UNREADABLE
from pdfa_spark.inputs.columns.times import TimeParser, time_values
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
from pdfa_spark.inputs.sources.source import Source
from pdfa_spark.model.reading import Reading

_ROW = pa.schema({"_pdfa_row": pa.int64()})


class MicroBatchLog(NamedTuple):
    log: Log  # uncut
    times: list[Array]  # in microseconds, for each Kafka partition; any other source is one partition


def read_new_events(
    rows: pa.Table, engine: Engine, options: Options, remembered: Reading, keep: Sequence[str]
) -> MicroBatchLog:
    """Read the collected `rows` on the driver, with the `remembered` options, into a log on `engine`."""
    nothing = Log(
        engine,
        engine.distribute([]),
        0,
        with_clock(remembered, options, remembered),
        is_timed=True,
        is_dated=True,
    )
    log = replace(nothing, is_complete=False, is_empty=True)
    times: list[Array] = []
    if not len(rows):
        return MicroBatchLog(log, times)
    if SENDER in rows.column_names:  # unlike an export, messages never come newest first
        remembered = replace(remembered, ties_from_top=True)
    with closing(EmbeddedEngine()) as driver, suppress(EmptyInput):
        source = _open(rows, driver, options, remembered, keep)
        plan = replace(make_plan(source, driver, options, remembered), cutting=Cutting())
        if plan.roles.trace:
            raise InputError("Each row of this stream holds a whole trace. Score it with pdfa_spark.ml.")
        columns = [*plan.columns, *plan.choice.columns, *kept_columns(source.head, source.name, keep).names]
        blocks = source.read(driver, columns, plan.conditions).rows.keep()
        # A row that is no event still tells how far its partition has been read.
        every_row = source.read(driver, columns, []).rows.keep() if plan.conditions else blocks
        plan = replace(plan, time_parser=_clock_of(every_row, source, plan))
        times = _times_by_partition(every_row, plan, is_partitioned=NUMBER in rows.column_names)

        kind = LineSource if source.has_files else BlockSource
        good = kind(name=source.name, head=source.head, blocks=_good_rows(blocks, plan))
        read = read_log(Input(driver, good, replace(plan, conditions=[]), options), carried=keep)
        log = replace(read, engine=engine, traces=engine.distribute(read.traces.gather()))
    return MicroBatchLog(log, times)


def _open(
    rows: pa.Table, engine: Engine, options: Options, remembered: Reading, keep: Sequence[str]
) -> Source:
    if SENDER in rows.column_names:
        return open_messages(rows, options, remembered, keep)
    if PATH in rows.column_names:
        paths = sorted(re.sub("^file:(//)?", "", path) for path in rows[PATH].to_pylist())
        return open_source(paths, engine, options, remembered).numbering_lines()
    return replace(open_source(rows, engine, options, remembered), name="the micro-batch")


def _times_by_partition(blocks: Dataset[Rows], plan: Plan, is_partitioned: bool) -> list[Array]:
    """Parse the times of each partition into microseconds, without those that cannot be read."""
    clock, found = plan.time_parser, defaultdict(list)
    if clock is None or not clock.is_dated:
        return []
    for block in filter(len, blocks.collect()):
        times = clock.read(time_values([field.of(block.table) for field in plan.roles.time]))
        readable = times.take(times.ticks != UNREADABLE)
        found[block.origin.name if is_partitioned else ""].append(clock.microseconds(readable))
    return [np.concatenate(parts) for parts in found.values()]


def _good_rows(blocks: Dataset[Rows], plan: Plan) -> list[Rows]:
    """The rows that are events. Bad ones are refused or reported. Raises `EmptyInput` if none is left."""
    read = blocks.map(lambda block: (block, _events_of(block, plan))).gather()
    tally = sum((events.tally for _, events in read if events.tally), RowCounts())
    _report(tally, plan.skip_bad_rows)
    if not tally.good:
        raise EmptyInput("The micro-batch holds no events.")
    good_blocks = []
    for block, events in read:
        assert events.carried is not None
        is_good = np.zeros(len(block), bool)
        is_good[events.carried.columns[-1].to_numpy()] = True
        # A result gives the offset of a message as its line.
        origin = replace(block.origin, unit="line") if block.origin.unit == "message" else block.origin
        good_blocks.append(replace(block.only(is_good), origin=origin, dropped=RowCounts()))
    return good_blocks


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
    if tally.caseless:
        logger.info("Left out lines with no case: %s.", f"{tally.caseless:,}")
    if (fault := tally.first) is None:
        return
    count = f"{tally.bad:,} bad {fault.origin.unit}{'s' * (tally.bad > 1)}"
    example = f"{fault.origin.describe(fault.number)} {fault.reason}"
    if not skip_bad_rows:
        raise InputError(
            f"The stream stopped at {count}: {example}. Nothing of this micro-batch was taken. To leave such "
            "rows out and go on from here, start it again with --skip-bad-rows (skip_bad_rows=True)."
        )
    logger.warning("Skipped %s: %s.", count, example)
