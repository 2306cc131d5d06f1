"""Turn any input into a `Log`, in four steps: source, columns, events, traces.

`open_input` takes the first two, which look only at the first rows. `read_log` takes the other two.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from operator import add, attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.inputs.carrying import Carrying, kept_columns
from pdfa_spark.inputs.columns.attributes import attribute_columns
from pdfa_spark.inputs.columns.clocks import with_clock
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.columns.times import TimeParser, read_moment
from pdfa_spark.inputs.columns.values import numerals
from pdfa_spark.inputs.columns.where import joined
from pdfa_spark.inputs.format_1 import later_rules
from pdfa_spark.inputs.grouping.arrays import read_arrays
from pdfa_spark.inputs.grouping.by_case import CaseGrouper, count_buckets
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.grouping.dates import needs_all_dates, settle_dates
from pdfa_spark.inputs.grouping.event_table import read_event_table
from pdfa_spark.inputs.grouping.repeated_hour import is_shuffled
from pdfa_spark.inputs.grouping.ties import may_run_newest_first, with_newest_first
from pdfa_spark.inputs.lasting import Lasting, read_and_decide
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Options, parse_extent, parse_options
from pdfa_spark.inputs.plan import Plan, make_plan
from pdfa_spark.inputs.rows import RowCounts, Rows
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

    def with_attributes(self, columns: Sequence[str]) -> "Input":
        """The same input, to be read with these of its columns as attributes."""
        reading = replace(self.plan.reading, attributes=tuple(dict.fromkeys(columns)))
        return replace(self, plan=replace(self.plan, reading=reading))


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
    if_offered: Sequence[str] = (),
    **options: Any,
) -> Iterator[Log]:
    """Read `data` on the engine that suits it. The log lasts until the block ends.

    A model's `reading` is followed where it fits the input. `options` override it. A caller that needs
    no times saves their cost with `with_times=False`. With `carried`, even an empty one, batches have
    `input_rows`: the file, the line and these columns of each row, as far as the input has any.
    With `uncut`, cases stay whole, and the caller is to cut them as the log's `reading` says.
    The columns in `if_offered` are further attributes, as far as the input has them.
    """
    if isinstance(data, Batch):  # traces already
        given = parse_options(options)
        if carried:
            raise InputError("A batch of traces has no columns to keep.")
        batch = data if data.cases is not None else replace(data, cases=numerals(np.arange(len(data)) + 1))
        offered = {name: batch.attributes[name] for name in if_offered if name in batch.attributes}
        batch = _with_chosen_attributes(batch, given, reading)
        batch = replace(batch, attributes=batch.attributes | offered)
        own = with_clock(Reading(attributes=tuple(batch.attributes)), given, reading)
        with open_engine(engine, master) as chosen:
            traces, is_timed = chosen.distribute(list(batch.pieces())), batch.times is not None
            yield _with_edges(
                Log(chosen, traces, len(batch.codes), own, is_timed=is_timed, is_dated=is_timed), given
            )
        return
    with ExitStack() as stack:
        try:
            opening = open_input(data, reading, engine=engine, master=master, uncut=uncut, **options)
            opened = stack.enter_context(opening)
            present = [name for name in if_offered if spelled(name, opened.source.head.column_names)]
            log = read_log(
                opened.with_attributes([*opened.plan.reading.attributes, *present]), with_times, carried
            )
        except EmptyInput as error:
            log = stack.enter_context(
                open_empty_log(error, data, reading, carried, engine, master, **options)
            )
        yield log


def _with_chosen_attributes(batch: Batch, options: Options, reading: Reading | None) -> Batch:
    """Keep the attributes that the option or the model names, or all if there is neither."""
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
    """Give a log with no traces under `--allow-empty`, or else raise `error`. Its kept columns are text."""
    given = parse_options(options)
    if not given.allow_empty:
        raise error
    warn("%s", str(error).removesuffix(" Check the path."))
    kept = pa.schema({name: pa.string() for entry in carried or () for name in entry.split(",")})
    with open_engine(engine, master, data) as chosen:
        own = with_clock(reading or Reading(), given, reading)
        log = Log(chosen, chosen.distribute([]), 0, own, is_timed=True, is_dated=True, kept=kept)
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
    with open_engine(engine, master, data) as chosen, ExitStack() as stack:
        # 1. The source: files, a table of a lake or a database, a DataFrame or data in memory.
        source = stack.enter_context(closing(open_source(data, chosen, given, remembered)))
        # 2. The columns: which hold the case, the event and the time, and how each is read.
        plan = make_plan(source, None, given, reading)
        if uncut and plan.choice.cases_where:
            raise InputError(
                "--cases-where does not go with --state: one input shows only a part of a case. Filter "
                "rows with --where instead."
            )
        yield Input(chosen, source, replace(plan, cutting=Cutting()) if uncut else plan, given)


class RowTap(NamedTuple):
    """Lets a caller see the rows of an input in the same read that makes its traces."""

    columns: Sequence[str] = ()  # to read beside those of the traces
    through: Callable[[Dataset[Rows]], Dataset[Rows]] = lambda rows: rows  # it must pass the rows on


_NO_TAP = RowTap()


def read_log(
    opened: Input, with_times: bool = True, carried: Sequence[str] | None = None, tap: RowTap = _NO_TAP
) -> Log:
    """Turn an opened input into traces. The source is read once: what needs several passes is kept."""
    plan, source = opened.plan, opened.source
    kept = kept_columns(source.head, source.owner, carried or ())
    has_files = carried is not None and source.has_files
    if has_files:
        opened = replace(opened, source=source.numbering_lines())
    opened, scan = _read_rows(opened, [*plan.columns, *kept.names, *plan.choice.columns, *tap.columns])
    if (tapped := tap.through(scan.rows)) is not scan.rows:
        scan = scan._replace(rows=tapped, is_kept=False)
    privacy = Privacy(plan.reading, plan.roles)
    carrying = Carrying(kept, has_files, plan.choice, privacy, is_by_part=scan.counts_lines)
    if plan.roles.trace:
        log = _from_trace_rows(opened, scan, carrying)
    else:
        log = _from_event_rows(opened, scan, carrying, with_times)
    if log.skipped_rows:
        count = f"{log.skipped_rows:,} bad row{'s' * (log.skipped_rows > 1)}"
        warn(f"Skipped {count}. To see why, run with --no-skip-bad-rows.")
    return _with_edges(replace(log, kept=kept), opened.options)


def _read_rows(opened: Input, columns: Sequence[str]) -> tuple[Input, Scan]:
    """Read the rows that meet `--where`. In the input that is returned, no condition is doubtful any more."""
    plan = opened.plan
    if not plan.lasting.doubtful:
        return opened, opened.source.read(opened.engine, columns, plan.conditions)
    scan, lasting = read_and_decide(opened.source, opened.engine, columns, plan.lasting)
    reading = replace(plan.reading, where=joined(lasting) or None)
    return replace(opened, plan=replace(plan, lasting=Lasting(lasting), reading=reading)), scan


def _with_edges(log: Log, options: Options) -> Log:
    """Add what `--now`, `--complete`, `--gap` and `--window` say about cut cases, and apply the calendar."""
    if log.calendar:
        log = replace(log, traces=log.traces.map(log.calendar.applied))
    now = None if options.now is None else read_moment(options.now, "--now", log.reading.time_zone)
    if now is not None and not log.is_dated:
        raise InputError(
            "--now needs an input whose times tell the date, and this one has none. Name their column "
            "with --time, or leave --now out."
        )
    if log.is_timed and not log.is_dated and (options.time_zone or options.days_off):
        warn(
            "The times do not tell the date with its year, so no zone and no day off applies. Name a "
            "column of dates with --time."
        )
    gap, window = parse_extent(log.reading.gap, "gap"), parse_extent(log.reading.window, "window")
    is_complete = bool(options.complete or window or not log.is_timed)
    return replace(
        log, is_complete=is_complete, now=now, gap=gap.amount if gap and gap.is_duration else math.inf
    )


def _from_event_rows(opened: Input, scan: Scan, carrying: Carrying, with_times: bool) -> Log:
    plan, roles = opened.plan, opened.plan.roles
    grouping = CaseGrouper(1, plan.cutting, plan.skip_bad_rows, plan.when_empty, plan.event_to_check)

    # 3. The events: each row as a case, an event and a time.
    scan, parser, date_order = _settle_times(opened, scan, grouping)
    is_mixed = parser and parser.zone and is_shuffled(opened.source.head, roles, parser)
    grouping = replace(grouping, has_row_order=opened.source.is_ordered and not is_mixed)
    # An error can wait for the first pass, in the middle of the caller's work. An empty result cannot.
    may_be_empty = opened.options.allow_empty and (plan.conditions or not len(opened.source.head))
    may_lose_rows = opened.source.reshaping and opened.source.reshaping.may_lose_rows
    must_count = bool(may_be_empty or may_lose_rows or plan.choice.cases_where or not scan.size)
    table = read_event_table(scan.rows, roles, parser, grouping, plan.reading, carrying, must_count)
    if table.counts:
        _check_not_empty(opened, table.counts)
    counts = table.counts or RowCounts()
    size = scan.size or counts.good
    events, all_counts = table.events, lambda: table.counts
    if scan.has_crcs and not table.counts:
        events, all_counts = events.fold_aside(attrgetter("tally"), add)

    # 4. The traces: the events of each case in order, and cut at gaps or into windows.
    with_times = with_times or bool(plan.reading.spans)  # trees are built from times
    timing = parser if with_times and parser and parser.tick else None  # step numbers have no tick
    grouping = replace(grouping, parser=timing, choice=plan.choice, case_to_check=plan.case_to_check)
    traces = _sized(grouping, plan, size).traces(events)

    time_format = date_order or plan.reading.time_format
    reading = replace(plan.reading, time_format=time_format, templates=table.templates)
    is_timed, is_dated = bool(timing), bool(timing and timing.is_dated)
    log = Log(opened.engine, traces, size, reading, counts.bad, is_timed, is_dated)
    return replace(log, crcs=lambda: (all_counts() or counts).crcs)


def _sized(grouping: CaseGrouper, plan: Plan, size: int) -> CaseGrouper:
    """Give `grouping` the buckets for about `size` events."""
    return replace(grouping, buckets=count_buckets(size) if plan.roles.case else 1)


def _settle_times(
    opened: Input, scan: Scan, grouping: CaseGrouper
) -> tuple[Scan, TimeParser | None, str | None]:
    """Settle what the first rows leave open about the times. The rows are kept if that takes a pass.

    Returns the rows, the parser of their times, and the order of day and month if one was found.
    """
    plan, head, parser = opened.plan, opened.source.head, opened.plan.time_parser
    if parser is None:
        return scan, None, None
    if needs_all_dates(head, plan.roles, parser, plan.is_date_order_told):
        scan = scan.kept()
    grouping = _sized(grouping, plan, scan.size or 0)
    order = plan.is_date_order_told, plan.earlier_time_format
    parser, date_order = settle_dates(scan.rows, head, plan.roles, parser, grouping, plan.reading, *order)
    has_direction = opened.source.has_files and later_rules(plan.reading).newest_first
    if has_direction and may_run_newest_first(_heads(opened), plan.roles, parser):
        scan = scan.kept()
        parser = with_newest_first(scan.rows, plan.roles, parser)
    return scan, parser, date_order


def _check_not_empty(opened: Input, counts: RowCounts) -> None:
    """Raise `EmptyInput` if no row was read, or if none meets `--cases-where`."""
    source, options = opened.source, opened.options
    if not counts.total:
        raise EmptyInput(emptiness(source.owner, options.where or joined(opened.plan.conditions)))
    if opened.plan.choice.cases_where and not counts.picking:
        raise EmptyInput(f"No row of {source.name} meets --cases-where {options.cases_where}.")


def _heads(opened: Input) -> list[pa.Table]:
    """Fetch the first rows of the first file, and of the last if there are several."""
    first, last = opened.source.head, opened.source.last_head()
    columns = [field.column for field in opened.plan.roles.time]
    if last is None:
        return [first]
    has_time = all(spelled(name, last.column_names) for name in columns)
    return [first, respelled(last, columns, "") if has_time else first]


def _from_trace_rows(opened: Input, scan: Scan, carrying: Carrying) -> Log:
    """Take steps 3 and 4 at once, where each row holds the events of a whole trace."""
    plan = opened.plan
    traces, tally, events = read_arrays(scan.rows, plan.roles, plan.reading, plan.cutting, carrying)
    tally.warn_of_unshaped()
    tally.check(plan.skip_bad_rows, plan.when_empty)
    _check_not_empty(opened, tally)
    return Log(opened.engine, traces, events, plan.reading, tally.bad, crcs=lambda: tally.crcs)
