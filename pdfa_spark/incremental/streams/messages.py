"""The lines of a text stream and the values of Kafka messages, read like the lines of a file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import cast

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, whole
from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.incremental.streams.message_lines import Block, line_blocks
from pdfa_spark.inputs.columns.attributes import asked_attributes
from pdfa_spark.inputs.columns.names import listed_names, spelled
from pdfa_spark.inputs.columns.roles import PATTERN_SIGN
from pdfa_spark.inputs.columns.where import columns_of, parse_where
from pdfa_spark.inputs.formats import raw_log, spans
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.json_columns import Keys, extract, find_keys, wanted_keys
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows
from pdfa_spark.inputs.sources.reshaped import names_in, open_reshaped
from pdfa_spark.inputs.sources.source import Scan, Source
from pdfa_spark.model.reading import TURNED_OFF, Reading

FORMATS = ("json", "log")

Parser = Callable[[Rows, Sequence[str]], Rows]  # takes lines and the names of columns


@dataclass(frozen=True, kw_only=True, eq=False)
class MessageSource(Source):
    """A scan parses only the columns that it is asked for, so the rest of a large message takes no memory."""

    has_files = True  # the rows of a result name the partition or file

    blocks: list[Block]
    parser: Parser

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        return Scan(engine.distribute(self.blocks).map(lambda block: self.parser(block(), columns)), None)


def _format(options: Options, remembered: Reading) -> str:
    """Raw lines if the model learned from such, and otherwise JSON, unless the option says."""
    format = options.format or ("log" if remembered.format == "log" else "json")
    if format not in FORMATS:
        raise InputError(
            f'The messages of a stream cannot be read as "{format}". Give --format json or log, or parse '
            "them into columns first."
        )
    return format


def open_messages(messages: pa.Table, options: Options, remembered: Reading, keep: Sequence[str]) -> Source:
    """Open `messages`, which has the columns `value` and `SENDER`, and from Kafka `NUMBER`."""
    return open_reshaped(partial(_open_messages, messages, remembered, keep), options, remembered)


def _open_messages(messages: pa.Table, remembered: Reading, keep: Sequence[str], options: Options) -> Source:
    named, format = _named_columns(options, remembered, keep), _format(options, remembered)
    blocks = line_blocks(messages, options.encoding or "utf-8", is_json=format == "json")
    first = _first_rows(_slices(blocks))
    if format == "log":
        parser, shown = _log_entries(first, replace(options, header=options.header or remembered.headers))
    elif _holds_spans(first, named, options):
        parser, shown = _spans(first, options)
    else:
        parser, shown = _json_records(first, options)
    columns = [*shown.names, *(name for name in named if not spelled(name, shown.names))]
    parsed = _first_rows(parser(rows, columns) for rows in _slices(blocks))
    return MessageSource(
        name="the stream",
        head=parsed.table.replace_schema_metadata(shown.metadata),
        conditions=parse_where(options.where),
        reading=Reading(format, headers=remembered.headers),
        blocks=blocks,
        parser=parser,
    )


def _named_columns(options: Options, remembered: Reading, keep: Sequence[str]) -> list[str]:
    """The columns that the options name, or else the model. A few messages need not show them all."""
    if options.query:
        return names_in(options.query).free_columns
    names = [*keep, *filter(None, [remembered.level])]
    for roles in (["case"], ["event", "message"], ["time"], ["distinct"]):
        asked = [name for role in roles for name in listed_names(getattr(options, role))]
        names += asked or [name for role in roles for name in getattr(remembered, role)]
    columns = [name for entry in names if not PATTERN_SIGN.search(entry) for name in entry.split(",")]
    columns += asked_attributes(options.attributes, remembered.attributes)
    columns += columns_of(parse_where(options.where or remembered.where))
    return [name for name in dict.fromkeys(columns) if name not in TURNED_OFF]


def _slices(blocks: list[Block]) -> Iterator[Rows]:
    """Yield the lines in slices of `HEAD_ROWS` at most."""
    for rows in (block() for block in blocks):
        for start in range(0, len(rows) or 1, HEAD_ROWS):
            numbers = rows.numbers[start : start + HEAD_ROWS]
            yield replace(rows, table=rows.table.slice(start, HEAD_ROWS), numbers=numbers)


def _first_rows(blocks: Iterator[Rows]) -> Rows:
    tables: list[pa.Table] = []
    for rows in blocks:
        tables.append(rows.table)
        if sum(map(len, tables)) >= HEAD_ROWS:
            break
    return Rows.starting(pa.concat_tables(tables).slice(0, HEAD_ROWS), Origin("the stream"))


def _log_entries(first: Rows, options: Options) -> tuple[Parser, pa.Schema]:
    """Parse each message as one entry of a log. Further lines, as of a stack trace, are left out."""

    def first_lines(rows: Rows) -> Rows:
        lines = pc.list_element(pc.split_pattern(whole(rows.table["line"]), "\n", max_splits=1), 0)
        plain = raw_log.plain_lines(pc.utf8_trim_whitespace(lines))
        return replace(rows, table=rows.table.set_column(0, "line", plain))

    parser = raw_log.LineParser(cast(File, None), options)
    parser.first = first_lines(first)  # all that it would read from a file
    schema = pa.schema({"line": TEXT, "message": TEXT})
    return lambda rows, columns: parser.entries(first_lines(rows), columns), schema


def _holds_spans(first: Rows, named: list[str], options: Options) -> bool:
    """Whether to read spans. A few messages may have none, so the columns that are asked for tell too."""
    asks_for_spans = {"trace_id", "start_time"} <= set(named) and not spelled("trace_id", [*find_keys(first)])
    return asks_for_spans or spans.holds_spans([first], options)


def _spans(first: Rows, options: Options) -> tuple[Parser, pa.Schema]:
    """Parse each message as an export of spans."""
    head = spans.head([], options)
    with suppress(InputError):  # broken messages are told when they are read
        head = spans.head([first], options)
    return partial(spans.read, options=options), head.schema


def _json_records(first: Rows, options: Options) -> tuple[Parser, pa.Schema]:
    """Parse each message as a record. Each key is one value, and not a trace."""

    @cache
    def keys(*columns: str) -> Keys:
        return {name: (path, False) for name, (path, _) in wanted_keys(first, columns).items()}

    single = {name: TEXT for name, (_, holds_arrays) in find_keys(first, options).items() if not holds_arrays}
    return lambda rows, columns: extract(rows, keys(*columns)), pa.schema(single)
