"""The messages of a micro-batch as blocks of lines, each from one sender and of a bounded size."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.rows import Origin, Rows

SENDER, NUMBER = "_pdfa_sender", "_pdfa_number"  # a message's partition or file, and its offset
PIECE_BYTES = 32 << 20  # of a micro-batch, the most that is fetched or parsed at once

_FRAME_START, _FRAME_BYTES = "\0", 5  # Confluent's serialisers put a zero and a schema's id before the data

Block = Callable[[], Rows]  # makes its rows only when it is called


def line_blocks(messages: pa.Table, encoding: str, is_json: bool) -> list[Block]:
    """Order `messages`, which has the columns `value` and `SENDER`, and from Kafka `NUMBER`."""

    def lines(origin: Origin, rows: Array, numbers: Array, place: int) -> Rows:
        first = rows.min()  # Arrow would copy the whole column to take a few rows of it
        values = messages["value"].slice(first, rows.max() + 1 - first).take(rows - first)
        block = Rows(pa.table({"value": values.fill_null(b"")}), origin, numbers).at(0, place)
        return _as_lines(_unframed(block) if is_json and encoding == "utf-8" else block, encoding)

    return [partial(lines, *piece, place) for place, piece in enumerate(_pieces(messages))]


def _pieces(messages: pa.Table) -> Iterator[tuple[Origin, Array, Array]]:
    """Cut each sender's messages into pieces. Yields the rows of each, and their offsets or lines."""
    has_offsets = NUMBER in messages.column_names
    order = pc.sort_indices(messages, [(name, "ascending") for name in [SENDER, NUMBER][: 1 + has_offsets]])
    senders = pc.run_end_encode(whole(messages[SENDER].take(order)))
    sizes = pc.binary_length(messages["value"]).fill_null(0).to_numpy()
    offsets = messages[NUMBER].to_numpy() if has_offsets else None
    rows_by_sender = np.split(order.to_numpy().astype(np.int64), senders.run_ends.to_numpy()[:-1])
    for name, rows in zip(senders.values.to_pylist(), rows_by_sender, strict=True):
        origin = Origin(name, "message" if has_offsets else "line")
        numbers = np.arange(len(rows)) + 1 if offsets is None else offsets[rows]
        cuts = np.flatnonzero(np.diff(np.cumsum(sizes[rows], dtype=np.int64) // PIECE_BYTES)) + 1
        for start, stop in pairwise([0, *cuts, len(rows)]):
            yield origin, rows[start:stop], numbers[start:stop]


def _unframed(rows: Rows) -> Rows:
    """Take JSON out of Confluent's frame. A frame with anything else in it is a bad row."""
    values = whole(rows.table["value"])
    is_framed = mask(pc.starts_with(values, _FRAME_START))
    if not is_framed.any():
        return rows
    values = pc.if_else(is_framed, pc.binary_replace_slice(values, 0, _FRAME_BYTES, b""), values)
    is_json = mask(pc.match_substring_regex(values, r"^\s*[{\[]"))
    return replace(rows, table=pa.table({"value": values})).without(
        is_framed & ~is_json, lambda row: "has Confluent's frame, but Avro or Protobuf in it and not JSON"
    )


def _as_lines(rows: Rows, encoding: str) -> Rows:
    """Decode messages into lines, as `read_lines` gives them. A message with no value is dropped."""
    texts = _decoded(whole(rows.table["value"]), encoding)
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
