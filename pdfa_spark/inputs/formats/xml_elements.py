"""The elements of some XML as columns. This only looks for tags, so a parser must check the text too.

To build a tree and walk it takes several times as long as parsing does, and holds the GIL.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import may_hold, slices
from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.inputs.columns.values import encode

_ROOT = 0  # the number of the element that the text is the content of

# The rows of the table of elements. Each wanted attribute adds the start and the end of its value, or -1.
_PARENT, _DEPTH, _LINE, _NAME_START, _NAME_END, _VALUES = range(6)
_OPEN, _CLOSE, _SLASH, _BANG, _QUESTION, _DASH, _BRACKET, _COLON, _EQUALS = b"<>/!?-]:="
_QUOTE, _APOSTROPHE, _SPACE, _NEWLINE = b"\"' \n"
_ENTITIES = {"lt": "<", "gt": ">", "amp": "&", "quot": '"', "apos": "'"}


class Elements:
    """The elements in `content`, which is UTF-8, in order. The names of `attributes` have up to 7 letters."""

    def __init__(self, content: bytes, attributes: Sequence[str]) -> None:
        self.content, self._attributes = content, attributes
        data = np.frombuffer(content, np.uint8)
        codes = np.array([int.from_bytes(name.encode(), "big") for name in attributes], np.int64)
        table = np.empty((_VALUES + 2 * len(codes), 1 + np.count_nonzero(data == _OPEN)), np.int64)
        table[:_VALUES, _ROOT], table[_VALUES:] = 0, -1
        self._table = table[:, : _find_elements(data, codes, table)]
        self.parents, self.depths = self._table[_PARENT], self._table[_DEPTH]
        self.lines = self._table[_LINE]  # the line breaks before each

    def names(self, numbers: Array) -> pa.Array:
        """Return the tag, with no prefix, of each of the elements `numbers`."""
        return self._texts(_NAME_START, numbers)

    def have(self, attribute: str) -> Array:
        """Whether each element has `attribute`."""
        return self._table[self._row_of(attribute)] >= 0

    def written(self, attribute: str, numbers: Array) -> pa.Array:
        """Return `attribute` of the elements `numbers`, which must have it. It is yet to be `unescaped`."""
        return self._texts(self._row_of(attribute), numbers)

    def get(self, attribute: str, number: int) -> str:
        """Return `attribute` of one element, or ""."""
        if not self.have(attribute)[number]:
            return ""
        return str(unescaped(self.written(attribute, np.array([number])))[0])

    def _row_of(self, attribute: str) -> int:
        return _VALUES + 2 * self._attributes.index(attribute)

    def _texts(self, row: int, numbers: Array) -> pa.Array:
        return slices(pa.py_buffer(self.content), self._table[row][numbers], self._table[row + 1][numbers])


def unescaped(values: pa.Array) -> pa.Array:
    """Decode attributes as they are written: replace references, and make spaces of tabs and line breaks."""
    if not any(may_hold(values, sign) for sign in "&\t\n"):
        return values
    texts, codes = encode(values)
    decoded = [text and re.sub(r"&([^;]*);|[\t\n]", _character, text) for text in texts.to_pylist()]
    return pa.array(decoded, values.type).take(codes)


def _character(found: re.Match[str]) -> str:
    if (name := found[1]) is None:
        return " "
    if name.startswith("#"):
        return chr(int(name[2:], 16) if name.startswith("#x") else int(name[1:]))
    return _ENTITIES.get(name, "")  # any other is of a DTD, which is not fetched


@kernel
def _find_elements(data: Array, codes: Array, table: Array) -> int:
    """Fill a column of `table` for each element, and return their number."""
    count, parent, line, counted = int64(1), _ROOT, 0, 0
    at = _next(data, int64(0), _OPEN) + 1
    while at < len(data):
        if data[at] == _SLASH:
            parent = table[_PARENT, parent]
        elif data[at] == _QUESTION:
            at = _end_of(data, at + 2, _QUESTION, 1)
        elif data[at] == _BANG:  # a comment, or CDATA
            is_comment = at + 1 < len(data) and data[at + 1] == _DASH
            at = _end_of(data, at + 5, _DASH if is_comment else _BRACKET, 2)
        else:
            for byte in data[counted:at]:
                line += byte == _NEWLINE
            table[_PARENT, count], table[_DEPTH, count] = parent, table[_DEPTH, parent] + 1
            table[_LINE, count], counted = line, at
            at = _read_attributes(data, _read_name(data, at, table, count), codes, table, count)
            if data[at - 1] != _SLASH:
                parent = count
            count += 1
        at = _next(data, at, _OPEN) + 1
    return count


@helper
def _next(data: Array, at: int, byte: int) -> int:
    while at < len(data) and data[at] != byte:
        at += 1
    return at


@helper
def _end_of(data: Array, at: int, mark: int, marks: int) -> int:
    """Find the next > that follows one `mark` or two, as in ?> and -->."""
    while at < len(data) and not (data[at] == _CLOSE and data[at - 1] == data[at - marks] == mark):
        at += 1
    return at


@helper
def _read_name(data: Array, at: int, table: Array, element: int) -> int:
    start = at
    while at < len(data) and data[at] > _SPACE and data[at] != _SLASH and data[at] != _CLOSE:
        at += 1
        if data[at - 1] == _COLON:
            start = at
    table[_NAME_START, element], table[_NAME_END, element] = start, at
    return at


@helper
def _read_attributes(data: Array, at: int, codes: Array, table: Array, element: int) -> int:
    """Note where the wanted values of a tag are, and return the place of its >."""
    code = 0  # the last 8 bytes of the attribute's name
    while at < len(data) and data[at] != _CLOSE:
        byte = data[at]
        if byte in (_QUOTE, _APOSTROPHE):
            start, at = at + 1, _next(data, at + 1, byte)
            for wanted in range(len(codes)):
                if code == codes[wanted]:
                    table[_VALUES + 2 * wanted, element], table[_VALUES + 2 * wanted + 1, element] = start, at
            code = 0
        elif byte > _SPACE and byte != _EQUALS:
            code = code << 8 | byte
        at += 1
    return min(at, len(data))  # a quote may be left open
