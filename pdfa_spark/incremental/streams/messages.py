"""The lines of a text stream and the values of Kafka messages, read like the lines of a file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.core.errors import InputError
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs.columns.attributes import asked_attributes
from pdfa_spark.inputs.columns.names import listed_names
from pdfa_spark.inputs.columns.roles import PATTERN_SIGN
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.columns.where import columns_of, parse_where
from pdfa_spark.inputs.formats import raw_log
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.json_columns import extract, find_keys, wanted_keys
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows
from pdfa_spark.inputs.sources.reshaped import names_in, open_reshaped
from pdfa_spark.inputs.sources.source import Scan, Source, placed
from pdfa_spark.model.reading import TURNED_OFF, Reading

FORMATS = ("json", "log")
SENDER, NUMBER = "_pdfa_sender", "_pdfa_number"  # a message's partition or file, and its offset


@dataclass(frozen=True, kw_only=True, eq=False)
class BlockSource(Source):
    """Rows that have been read already."""

    blocks: list[Rows]

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        return Scan(engine.distribute(self.blocks), sum(map(len, self.blocks)))


class LineSource(BlockSource):
    """Each block is from one partition or file, which the rows of a result name."""

    has_files = True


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
    """Parse `messages`, which has the columns `value` and `SENDER`, and from Kafka `NUMBER`."""
    return open_reshaped(partial(_open_messages, messages, remembered, keep), options, remembered)


def _open_messages(messages: pa.Table, remembered: Reading, keep: Sequence[str], options: Options) -> Source:
    lines = [_as_lines(rows, options.encoding or "utf-8") for rows in placed(_by_sender(messages), 0)]
    named, format = _named_columns(options, remembered, keep), _format(options, remembered)
    if format == "log":
        blocks = _log_entries(lines, named, replace(options, header=options.header or remembered.headers))
    else:
        blocks = _json_records(lines, named, options)
    return LineSource(
        name="the stream",
        head=_first_rows(blocks).table,
        conditions=parse_where(options.where),
        reading=Reading(format, headers=remembered.headers),
        blocks=blocks,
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


def _by_sender(messages: pa.Table) -> Iterator[Rows]:
    """The values of each partition or file in order, numbered by their offset or line."""
    has_offsets = NUMBER in messages.column_names
    messages = messages.sort_by([(name, "ascending") for name in [SENDER, NUMBER][: 1 + has_offsets]])
    names, senders = encode(messages[SENDER])
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(senders)) + 1, len(messages)]):
        own, name = messages.slice(start, stop - start), names[senders[start]].as_py()
        if has_offsets:
            yield Rows(own.select(["value"]), Origin(name, "message"), own[NUMBER].to_numpy())
        else:
            yield Rows.starting(own.select(["value"]), Origin(name, "line"))


def _as_lines(rows: Rows, encoding: str) -> Rows:
    """Decode messages into lines, as `read_lines` gives them. A message with no value is dropped."""
    texts = _decoded(whole(rows.table["value"]).fill_null(b""), encoding)
    indented = pc.or_(pc.starts_with(texts, " "), pc.starts_with(texts, "\t"))
    rows = replace(rows, table=pa.table({"line": pc.utf8_trim_whitespace(texts), "indented": indented}))
    rows = rows.without(mask(texts.is_null()), lambda row: f"is not text in {encoding}")
    return rows.only(mask(pc.not_equal(rows.table["line"], "")))


def _decoded(values: pa.Array, encoding: str) -> pa.Array:
    """Decode bytes into text, with null where that fails."""

    def text(value: bytes) -> str | None:
        with suppress(UnicodeError):
            return value.decode(encoding)
        return None

    if encoding == "utf-8":
        with suppress(pa.ArrowInvalid):
            return values.cast(TEXT)
    return pa.array(map(text, values.to_pylist()), TEXT)


def _first_rows(blocks: list[Rows]) -> Rows:
    first = pa.concat_tables(rows.table for rows in blocks).slice(0, HEAD_ROWS)
    return Rows.starting(first, Origin("the stream"))


def _log_entries(blocks: list[Rows], named: list[str], options: Options) -> list[Rows]:
    """Parse each message as one entry of a log. Further lines, as of a stack trace, are left out."""

    def first_lines(rows: Rows) -> Rows:
        lines = pc.list_element(pc.split_pattern(whole(rows.table["line"]), "\n", max_splits=1), 0)
        plain = raw_log.plain_lines(pc.utf8_trim_whitespace(lines))
        return replace(rows, table=rows.table.set_column(0, "line", plain))

    blocks = list(map(first_lines, blocks))
    parser = raw_log.LineParser(cast(File, None), options)
    parser.first = _first_rows(blocks)  # all that it would read from a file
    columns = list(dict.fromkeys(["line", "message", *named]))
    return [parser.entries(rows, columns) for rows in blocks]


def _json_records(blocks: list[Rows], named: list[str], options: Options) -> list[Rows]:
    """Extract the keys of the first records and the `named` ones, each as one value and not as a trace."""
    first = _first_rows(blocks)
    single = [name for name, (_, holds_arrays) in find_keys(first, options).items() if not holds_arrays]
    keys = {name: (path, False) for name, (path, _) in wanted_keys(first, [*single, *named]).items()}
    return [extract(rows, keys) for rows in blocks]
