"""Spark puts a backslash before a quote within a cell, where standard CSV doubles the quote.

The rule is one of single lines, so it does not matter where a file is cut: a line that is a row in Spark's
spelling, and is none in the standard's, is respelled.
"""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import mask

_STANDARD_CELL = r'"(?:[^"]|"")*"'
_SPARK_CELL = r'"(?:[^"\\]|\\.)*"'
_ESCAPE = re.compile(rb'\\(["\\])')


def with_standard_quotes(stream: pa.NativeFile, delimiter: str, block: int) -> Iterator[bytes]:
    """Read `stream` in pieces of about `block` bytes that end between lines, and respell them."""
    rest = b""
    while data := stream.read(block):
        end = data.rfind(b"\n") + 1 or len(data)
        lines, rest = b"".join((rest, memoryview(data)[:end])), data[end:]
        yield respelled(lines, delimiter)
    if rest:
        yield respelled(rest, delimiter)


def respelled(text: bytes, delimiter: str) -> bytes:
    """Change the lines of `text` that have Spark's quotes to standard CSV."""
    if b"\\" not in text or b'\\"' not in text:  # one byte is found much faster than two
        return text
    gap = f"\\x{ord(delimiter):02x}"

    def is_row(quoted_cell: str) -> pa.Array:
        cell = f'(?:{quoted_cell}|[^"{gap}]*)'
        return pc.match_substring_regex(lines, rf"^{cell}(?:{gap}{cell})*\r?$")

    def standard(cell: re.Match[bytes]) -> bytes:
        return _ESCAPE.sub(lambda found: b'""' if found[1] == b'"' else b"\\", cell[0])

    lines = pc.split_pattern(pa.array([text], pa.large_binary()), "\n").flatten()
    is_sparks = pc.and_not(is_row(_SPARK_CELL), is_row(_STANDARD_CELL))
    if not mask(is_sparks).any():
        return text
    changed = [re.sub(_SPARK_CELL.encode(), standard, line) for line in lines.filter(is_sparks).to_pylist()]
    lines = pc.replace_with_mask(lines, is_sparks, pa.array(changed, lines.type))
    joined = pc.binary_join(
        pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar(b"\n", lines.type)
    )
    return joined[0].as_py()
