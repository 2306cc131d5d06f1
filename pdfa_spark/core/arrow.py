"""Small helpers for Arrow columns, whatever their chunks and their kind of text."""

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array

TEXT = pa.large_string()


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Combine the chunks of a column into one array."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return (column.cast(TEXT) if pa.types.is_string(column.type) else column).combine_chunks()


def mask(truths: pa.Array | pa.ChunkedArray, null: bool = False) -> Array:
    """Convert Arrow's booleans to NumPy's, with `null` in place of each null."""
    return whole(truths.fill_null(null) if truths.null_count else truths).to_numpy(zero_copy_only=False)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), TEXT, pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Convert a column to one array that is neither dictionary-encoded nor a view."""
    values = whole(column)
    if pa.types.is_dictionary(values.type):
        return plain(values.dictionary).take(values.indices)
    return values.cast(TEXT) if is_text(values.type) else values


def text_bytes(texts: pa.Array) -> Array:
    """View the data buffer of `texts`. For a slice it may hold the bytes of its neighbours too."""
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)


def text_offsets(texts: pa.Array) -> Array:
    """View where each of `texts`, which are of type TEXT, starts in their data buffer, and the last ends."""
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def slices(data: pa.Buffer, starts: Array, ends: Array) -> pa.Array:
    """Copy the texts between `starts` and `ends` out of `data`. They must be in order, and not overlap."""
    if not len(starts):
        return pa.array([], TEXT)
    cuts = np.column_stack([starts, ends]).ravel()
    texts_and_gaps = pa.Array.from_buffers(TEXT, len(cuts) - 1, [None, pa.py_buffer(cuts), data])
    return texts_and_gaps.take(np.arange(0, len(cuts), 2))


def may_hold(texts: pa.Array, character: str) -> bool:
    """False if no text has the character. It is many times quicker than Arrow's search."""
    return bool((text_bytes(texts) == character.encode()[-1]).any())
