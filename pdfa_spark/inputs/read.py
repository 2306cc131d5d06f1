"""The one way in. Any input becomes a `Log` in four steps: source, columns, events, traces.

`open_input` takes the first two, which look only at the first rows. `read_log` takes the other two.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.progress import logger
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.inputs.carrying import Carrying, kept_columns
from pdfa_spark.inputs.columns.attributes import attribute_columns
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.times import read_moment
from pdfa_spark.inputs.columns.values import numerals
from pdfa_spark.inputs.grouping.arrays import read_arrays
from pdfa_spark.inputs.grouping.by_case import CaseGrouper, count_buckets
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.grouping.dates import settle_dates
from pdfa_spark.inputs.grouping.event_table import read_event_table
from pdfa_spark.inputs.grouping.ties import with_newest_first
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.messages.naming import private_columns
from pdfa_spark.inputs.options import Options, parse_extent, parse_options
from pdfa_spark.inputs.plan import Plan, make_plan
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.sources.choice import open_source, with_catalog_format
from pdfa_spark.inputs.sources.source import Scan, Source, emptiness, respelled
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.batch import Batch


@dataclass(frozen=True)
class Input:
    """An input of which only the first rows have been read."""

    engine: Engine
    source: Source
    plan: Plan
    options: Options


@contextmanager
def open_log(
    data: Any,
    reading: Reading | None = None,
    *,
    engine: str = "auto",
    master: str | None = None,
    with_times: bool = True,
    carried: Sequence[str] | None = None,
    uncut: bool = False,
    **options: Any,
) -> Iterator[Log]:
    """Read `data` on the engine that suits it. The log lasts until the block ends.

    A model's `reading` is followed where it fits the input. `options` override it. A caller that needs
    no times saves their cost with `with_times=False`. With `carried`, even an empty one, batches have
    `input_rows`: the file, the line and these columns of each row, as far as the input has any.
    With `uncut`, cases stay whole, and the caller is to cut them as the log's `reading` says.
    """
    if isinstance(data, Batch):  # traces already
        given = parse_options(options)
        if carried:
            raise InputError("A batch of traces has no columns to keep.")
        batch = data if data.cases is not None else replace(data, cases=numerals(np.arange(len(data)) + 1))
        batch = _with_chosen_attributes(batch, given, reading)
        own = Reading(attributes=tuple(batch.attributes))
        with open_engine(engine, master) as chosen:
            traces, is_timed = chosen.distribute(list(batch.pieces())), batch.times is not None
            yield _with_edges(
                Log(chosen, traces, len(batch.codes), own, is_timed=is_timed, is_dated=is_timed), given
            )
        return
    with ExitStack() as stack:
        try:
            opening = open_input(data, reading, engine=engine, master=master, uncut=uncut, **options)
            log = read_log(stack.enter_context(opening), with_times, carried)
        except EmptyInput as error:
            log = stack.enter_context(
                open_empty_log(error, data, reading, carried, engine, master, **options)
            )
        yield log


def _with_chosen_attributes(batch: Batch, options: Options, reading: Reading | None) -> Batch:
    """With those that the option or the model names. If there is neither, it keeps all."""
    own = list(batch.attributes)
    names = attribute_columns(own, "The batch", options.attributes, reading.attributes if reading else own)
    return replace(batch, attributes={name: batch.attributes[str(spelled(name, own))] for name in names})


@contextmanager
def open_empty_log(
    error: EmptyInput,
    data: Any,
    reading: Reading | None,
    carried: Sequence[str] | None = None,
    engine: str = "auto",
    master: str | None = None,
    **options: Any,
) -> Iterator[Log]:
    """The log of an input that raised this error, if the options allow that. Its kept columns are text."""
    given = parse_options(options)
    if not given.allow_empty:
        raise error
    logger.warning("%s", str(error).removesuffix(" Check the path."))
    kept = pa.schema({name: pa.string() for entry in carried or () for name in entry.split(",")})
    with open_engine(engine, master, data) as chosen:
        log = Log(
            chosen, chosen.distribute([]), 0, reading or Reading(), is_timed=True, is_dated=True, kept=kept
        )
        yield _with_edges(replace(log, is_empty=True), given)


@contextmanager
def open_input(
    data: Any,
    reading: Reading | None = None,
    *,
    engine: str = "auto",
    master: str | None = None,
    uncut: bool = False,
    **options: Any,
) -> Iterator[Input]:
    """Open the source, and choose its columns. The arguments are those of `open_log`."""
    remembered = reading or Reading()
    given = with_catalog_format(data, parse_options(options), remembered)
    if given.format == "table" and engine == "auto":  # the catalog is Spark's
        engine = "spark"
    with open_engine(engine, master, data) as chosen:
        # 1. The source: files, a lake table, a DataFrame or data in memory.
        source = open_source(data, chosen, given, remembered)
        # 2. The columns: which hold the case, the event and the time, and how each is read.
        plan = make_plan(source, chosen, given, reading)
        if uncut and plan.choice.cases_where:
            raise InputError("--cases-where does not go with --state: one input shows only a part of a case.")
        yield Input(chosen, source, replace(plan, cutting=Cutting()) if uncut else plan, given)


class RowTap(NamedTuple):
    """Lets a caller see the rows of an input in the same read that makes its traces."""

    columns: Sequence[str] = ()  # to read beside those of the traces
    through: Callable[[Dataset[Rows]], Dataset[Rows]] = lambda rows: rows  # it must pass the rows on


_NO_TAP = RowTap()


def read_log(
    opened: Input, with_times: bool = True, carried: Sequence[str] | None = None, tap: RowTap = _NO_TAP
) -> Log:
    """The traces of an opened input. It takes passes only for what must be known before they are read."""
    plan, source = opened.plan, opened.source
    kept = kept_columns(source.head, source.name, carried or ())
    carrying = Carrying(
        kept,
        has_files=carried is not None and source.has_files,
        choice=plan.choice,
        private=private_columns(plan.roles, plan.reading),
    )
    if carrying.has_files:
        source = source.numbering_lines()
    columns = [*plan.columns, *kept.names, *plan.choice.columns, *tap.columns]
    scan = source.read(opened.engine, columns, plan.conditions)
    scan = scan._replace(rows=tap.through(scan.rows))
    # An error can wait for the first pass, in the middle of the caller's work. An empty result cannot.
    must_count = opened.options.allow_empty and (plan.conditions or not len(source.head))
    if must_count and not scan.rows.map(lambda rows: len(rows) + rows.dropped.bad).fold(add):
        raise EmptyInput(emptiness(source.name, opened.options.where))
    if plan.choice.cases_where:
        _check_some_case(opened, scan)
    if plan.roles.trace:
        log = _from_trace_rows(opened, scan, carrying)
    else:
        log = _from_event_rows(opened, scan, carrying, with_times)
    if log.skipped_rows:
        logger.warning("Skipped %s bad row%s.", f"{log.skipped_rows:,}", "s" * (log.skipped_rows > 1))
    return _with_edges(replace(log, kept=kept), opened.options)


def _with_edges(log: Log, options: Options) -> Log:
    """With what the options tell of where the input ends, and of whether its cases may be cut."""
    now = None if options.now is None else read_moment(options.now, "--now")
    if now is not None and not log.is_dated:
        raise InputError("--now needs an input whose times tell the date, and this one has none.")
    gap, window = parse_extent(log.reading.gap, "gap"), parse_extent(log.reading.window, "window")
    is_complete = bool(options.complete or window or not log.is_timed)
    return replace(
        log, is_complete=is_complete, now=now, gap=gap.amount if gap and gap.is_duration else math.inf
    )


def _check_some_case(opened: Input, scan: Scan) -> None:
    """Refuse a `--cases-where` that picks nothing. It reads as far as the first row that meets it."""
    choice = opened.plan.choice
    if not any(scan.rows.map(lambda rows: bool(choice.picks(rows.table).any())).collect()):
        raise EmptyInput(f"No row of {opened.source.name} meets --cases-where {opened.options.cases_where}.")


def _from_event_rows(opened: Input, scan: Scan, carrying: Carrying, with_times: bool) -> Log:
    plan, roles = opened.plan, opened.plan.roles
    buckets = count_buckets(scan.size) if roles.case else 1
    grouping = CaseGrouper(buckets, plan.cutting, plan.skip_bad_rows, plan.when_empty, plan.event_to_check)

    # 3. The events: each row as a case, an event and a time.
    parser, date_order = plan.time_parser, None
    if parser:
        parser, date_order = settle_dates(
            scan.rows,
            opened.source.head,
            roles,
            parser,
            grouping,
            plan.reading,
            plan.is_date_order_told,
            plan.earlier_time_format,
        )
        if opened.source.has_files and not plan.reading.ties_from_top:
            parser = with_newest_first(scan.rows, _heads(opened), roles, parser)
    table = read_event_table(scan.rows, roles, parser, grouping, plan.reading, carrying)

    # 4. The traces: the events of each case in order, and cut at gaps or into windows.
    timing = parser if with_times and parser and parser.tick else None  # step numbers have no tick
    traces = replace(grouping, parser=timing, choice=plan.choice, case_to_check=plan.case_to_check).traces(
        table.events
    )

    time_format = date_order or plan.reading.time_format
    reading = replace(plan.reading, time_format=time_format, templates=table.templates)
    is_timed, is_dated = bool(timing), bool(timing and timing.is_dated)
    return Log(opened.engine, traces, scan.size, reading, table.skipped_rows, is_timed, is_dated)


def _heads(opened: Input) -> list[pa.Table]:
    """The first rows of the first file, and of the last if there are several."""
    first, last = opened.source.head, opened.source.last_head()
    columns = [field.column for field in opened.plan.roles.time]
    if last is None:
        return [first]
    has_time = all(spelled(name, last.column_names) for name in columns)
    return [first, respelled(last, columns, "") if has_time else first]


def _from_trace_rows(opened: Input, scan: Scan, carrying: Carrying) -> Log:
    """Steps 3 and 4 at once, where each row holds the events of a whole trace."""
    plan = opened.plan
    traces, tally, events = read_arrays(
        scan.rows, plan.roles, plan.reading.attributes, plan.cutting, carrying
    )
    tally.check(plan.skip_bad_rows, plan.when_empty)
    return Log(opened.engine, traces, events, plan.reading, tally.bad)
