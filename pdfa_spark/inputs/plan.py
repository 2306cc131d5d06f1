"""Plan how an input is read, from the options, a model's `Reading` and the input's first rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import logger, warn
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs import format_1
from pdfa_spark.inputs.columns.attributes import attribute_columns
from pdfa_spark.inputs.columns.clocks import weekdays_off, with_clock
from pdfa_spark.inputs.columns.date_formats import ORDERS, UNREADABLE
from pdfa_spark.inputs.columns.names import LIFECYCLE, USUAL, Roles, key, spelled, usual
from pdfa_spark.inputs.columns.roles import RoleFinder
from pdfa_spark.inputs.columns.spans import find_span_columns, with_span_events
from pdfa_spark.inputs.columns.times import (
    TimeParser,
    as_number_dates,
    choose_time_parser,
    time_values,
)
from pdfa_spark.inputs.columns.where import Condition, joined, parse_where
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.lasting import Lasting, lasting_conditions, read_and_decide
from pdfa_spark.inputs.limits import MAX_TRACE_EVENTS
from pdfa_spark.inputs.messages.choice import with_message_role, with_text_rules
from pdfa_spark.inputs.options import Options, parse_extent
from pdfa_spark.inputs.row_choice import RowChoice, choose_rows
from pdfa_spark.inputs.rows import quoted
from pdfa_spark.inputs.sources.source import Source, emptiness
from pdfa_spark.model.reading import TURNED_OFF, Reading


@dataclass(frozen=True)
class Plan:
    roles: Roles
    time_parser: TimeParser | None
    cutting: Cutting
    conditions: list[Condition]  # that each row must meet
    lasting: Lasting  # if some are doubtful, reading decides on them
    choice: RowChoice
    skip_bad_rows: bool
    when_empty: str  # the error if no row is left; empty if that is allowed
    event_to_check: str | None  # the event column, if it is to be refused for holding ids
    case_to_check: str | None  # the case column, if it was guessed and may hold an id of each event
    is_date_order_told: bool  # whether an option says that the day or the month comes first
    earlier_time_format: str | None  # the model's, which settles dates that this input leaves ambiguous
    reading: Reading  # what a model should remember, as far as the first rows tell

    @property
    def columns(self) -> list[str]:
        """The columns that the events are made from."""
        spans = self.reading.spans.names if self.reading.spans else ()
        return [*self.roles.columns, *filter(None, [self.reading.level]), *self.reading.attributes, *spans]


class _Cuts(NamedTuple):
    gap: str | None
    window: str | None
    stride: str | None


def make_plan(source: Source, engine: Engine | None, options: Options, earlier: Reading | None) -> Plan:
    """Plan the read of `source`. `earlier` is the reading of the model that it is for, if there is one.

    With an `engine`, doubtful conditions are decided at once, by a read of their own, as suits a micro-batch.
    """
    remembered = earlier or Reading()
    asked_cuts = _Cuts(options.gap, options.window, options.stride)
    cuts = asked_cuts
    if not (options.gap or options.window):
        cuts = _Cuts(remembered.gap, remembered.window, options.stride or remembered.stride)
    is_cut = any(parse_extent(extent, name) for name, extent in cuts._asdict().items())

    options = with_span_events(options, source.head, remembered)
    roles = RoleFinder(source.head, source.owner, options, remembered).find(needs_case=not is_cut)
    columns, roles = roles.names(), with_message_role(roles, remembered)
    if roles.trace and not remembered.trace:  # the model cut its events into traces, and these are traces
        cuts = asked_cuts
    is_time_chosen = bool(options.time) or remembered.time == TURNED_OFF
    if not (roles.trace or roles.time):
        _check_row_order(source, is_time_chosen)
    _tell_columns(source.head, roles)

    parser, time_format = _choose_time_parser(source.head, roles, options, remembered)
    if parser and not time_format and _may_be_number_dates(cuts, remembered):
        parser = _with_number_dates(parser, source.head, roles)
    clock = with_clock(source.reading, options, earlier)
    if remembered.time:
        _warn_of_other_week(clock, remembered)
    parser = parser and replace(parser, zone=clock.time_zone, ties=_tie_parsers(source.head, roles))
    cutting = Cutting.parse(*cuts, parser=parser)
    roles, spans = find_span_columns(source.head, source.owner, roles, parser, is_cut, remembered)
    if spans:
        columns = roles.names()
        clock = replace(clock, spans=spans, days_off=())  # a request does not pause for the weekend
    if not (cutting or roles.case or roles.trace):  # the whole log is one trace
        cutting = Cutting(None, MAX_TRACE_EVENTS, MAX_TRACE_EVENTS, counts_events=True)
    recalled = [] if options.where else _recalled_conditions(source.head, remembered)
    lasting = (
        Lasting(recalled) if recalled else lasting_conditions(source, roles, options.where, remembered.where)
    )
    if engine and lasting.doubtful:
        lasting = Lasting(read_and_decide(source, engine, (), lasting)[1])
    choice = choose_rows(source.head, source.owner, options, remembered)
    conditions = [*source.conditions, *recalled]
    if roles.trace:  # each row is a whole case
        conditions, choice = [*conditions, *choice.cases_where], replace(choice, cases_where=())
    skip_bad_rows = bool(remembered.skip_bad_rows if options.skip_bad_rows is None else options.skip_bad_rows)
    when_empty = "" if options.allow_empty else emptiness(source.owner, options.where or joined(conditions))

    is_case_chosen = bool(options.case) or remembered.case == TURNED_OFF
    reading = replace(
        clock,
        case=columns["case"] or (TURNED_OFF if is_case_chosen else ()),
        event=columns["event"],
        time=columns["time"] or (TURNED_OFF if is_time_chosen else ()),
        trace=columns["trace"],
        message=columns["message"],
        attributes=attribute_columns(
            source.head.column_names, source.owner, options.attributes, remembered.attributes
        ),
        lifecycle=(LIFECYCLE,) if roles.lifecycle else (),
        time_format=time_format,
        **cuts._asdict(),
        where=joined(lasting.conditions) or None,
        distinct=choice.distinct,
        skip_bad_rows=skip_bad_rows,
        templates=remembered.templates,
    )
    reading = format_1.with_marks(reading, remembered, options.encoding)
    return Plan(
        roles,
        parser,
        cutting,
        conditions=conditions,
        lasting=lasting,
        choice=choice,
        skip_bad_rows=skip_bad_rows,
        when_empty=when_empty,
        # A model can score any events, so only a first reading is refused for ids in their place.
        event_to_check=", ".join(columns["event"]) if earlier is None and not roles.message else None,
        case_to_check=_guessed_case(roles) if earlier is None and not options.case else None,
        is_date_order_told=options.time_format in ORDERS,
        earlier_time_format=remembered.time_format,
        reading=with_text_rules(reading, roles, source.head, options, remembered),
    )


def _guessed_case(roles: Roles) -> str | None:
    """Return the case column, unless its name starts with `case` and so leaves no doubt."""
    return next((field.column for field in roles.case if not key(field.column).startswith("case")), None)


def _check_row_order(source: Source, is_time_chosen: bool) -> None:
    """With no time column, events keep the order of the rows. Refuse where that order may be wrong."""
    if not source.is_ordered:
        raise InputError(
            f"The rows of {source.name} have no order of their own, and there is no time column with a "
            "usual name. Name a time or a step number with --time."
        )
    if is_time_chosen:
        return
    last = source.last_head()
    added_later = [
        name
        for name in (last.column_names if last is not None else ())
        if not spelled(name, source.head.column_names)
    ]
    if time := usual(USUAL["time"], added_later):
        raise InputError(
            f'Later files have the column "{time}", and {source.head_name} has not. Leave out the '
            "files with no time, or keep the order of the rows with --time none."
        )


def _tell_columns(head: pa.Table, roles: Roles) -> None:
    if head.num_columns > len(roles.columns) and not roles.trace:
        chosen = (
            f"{role} = {', '.join(map(quoted, names))}" for role, names in roles.names().items() if names
        )
        logger.info("Columns used: %s", "; ".join(chosen))


def _choose_time_parser(
    head: pa.Table, roles: Roles, options: Options, remembered: Reading
) -> tuple[TimeParser | None, str | None]:
    """Choose the parser of the times. Returns its format too: the option's, or the model's if it fits."""
    if not roles.time:
        return None, None
    sample = time_values([field.of(head) for field in roles.time])
    asked, known = options.time_format, remembered.time_format
    is_same_column = spelled(str(roles.time[0]), remembered.time)
    # A unit such as ms would fit any numbers, so it holds only for the same column.
    if known and not asked and (is_same_column or known in ORDERS or "%" in known):
        parser = choose_time_parser(sample, known)
        if (parser.read(sample).ticks != UNREADABLE).any():
            return parser, known
    return choose_time_parser(sample, asked), asked


def _warn_of_other_week(new: Reading, remembered: Reading) -> None:
    if weekdays_off(new) != weekdays_off(remembered):
        warn(
            "The model was learned with --days-off %s, so its waits do not compare with those of this input. "
            "To change the days of the week, learn a new model.",
            ",".join(remembered.days_off or TURNED_OFF),
        )


def _may_be_number_dates(cuts: _Cuts, remembered: Reading) -> bool:
    """Whether numbers may be taken for dates. A `--gap` with no unit says that they are plain."""
    gap = parse_extent(cuts.gap, "gap")
    return format_1.later_rules(remembered).number_dates and (gap is None or gap.is_duration)


def _with_number_dates(parser: TimeParser, head: pa.Table, roles: Roles) -> TimeParser:
    parser = as_number_dates(
        parser, time_values([field.of(head) for field in roles.time]), str(roles.time[0])
    )
    if parser.kind == "serial":
        logger.info(
            "Reading %s as a spreadsheet's serial days. For plain numbers, give --time-format numbers.",
            quoted(roles.time[0]),
        )
    return parser


def _tie_parsers(head: pa.Table, roles: Roles) -> tuple[TimeParser, ...]:
    """Choose a parser for each column that breaks ties. Its unit does not matter."""
    parsers = (choose_time_parser(time_values([field.of(head)]), None) for field in roles.ties)
    return tuple(replace(parser, tick=None) for parser in parsers)


def _recalled_conditions(head: pa.Table, remembered: Reading) -> list[Condition]:
    """Find the model's conditions whose columns this input has."""
    conditions = parse_where(remembered.where)
    fitting = [each for each in conditions if all(spelled(name, head.column_names) for name in each.columns)]
    if fitting:
        warn("Reading rows where %s, as the model did. For all, give --where true.", joined(fitting))
    return fitting
