"""Search many texts for a pattern by searching their few shapes.

A text's shape has 0 for each digit. Lines of a log differ mostly in their digits, and a pattern that does not
tell digits apart matches each line at the same bytes as its shape.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, slices, text_bytes, text_offsets
from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.inputs.columns.values import Coded, encode

_ZERO, _NINE = b"09"
# What may hold digits in a pattern: an escape, a class, and a count or a group's name, where none is matched.
_PIECE = re.compile(
    r"\\x\{\w+\}|\\.|(?P<set>\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\])|(?P<syntax>\{\d+(?:,\d*)?\}|\(\?P?<\w+>)"
)


@kernel
def _zero_digits(data: Array, zeroed: Array) -> None:
    for at in range(len(data)):
        zeroed[at] = _ZERO if _ZERO <= data[at] <= _NINE else data[at]


def with_zeros(texts: pa.Array) -> Coded:
    """Replace each digit with 0, and merge the texts that become equal."""
    (validity, offsets, _), data = texts.buffers(), text_bytes(texts)
    zeroed = np.empty_like(data)
    _zero_digits(data, zeroed)
    buffers = [validity, offsets, pa.py_buffer(zeroed)]
    return encode(pa.Array.from_buffers(TEXT, len(texts), buffers, offset=texts.offset))


def tells_digits_apart(pattern: str) -> bool:
    """Whether `pattern` may match one digit and not another. If it does, it has a digit as a character."""

    def characters(piece: re.Match[str]) -> str:
        return "" if piece["syntax"] else re.sub("(?<!-)0-9", "", piece[0]) if piece["set"] else piece[0]

    return bool(re.search(r"\d|\\Q", _PIECE.sub(characters, pattern)))


class Shapes:
    """Texts that are to be searched for `pattern`, or for patterns that tell no more digits apart."""

    def __init__(self, texts: pa.Array, pattern: str) -> None:
        self._texts = texts = texts.cast(TEXT)
        self._shapes, self._codes = (
            Coded(texts, np.arange(len(texts))) if tells_digits_apart(pattern) else with_zeros(texts)
        )

    @property
    def repeat(self) -> bool:
        """Whether there are so few shapes that to search them twice costs less than the texts once."""
        return 2 * len(self._shapes) < len(self._texts)

    def groups(self, pattern: str) -> tuple[dict[str, pa.Array], Array]:
        """Extract the named groups of each text's first match, or "". Also returns whether it has a match."""
        found = pc.extract_regex_span(self._shapes, pattern)
        groups = {}
        for field, spans in zip(found.type, found.flatten(), strict=True):
            starts, lengths = (np.asarray(pc.list_element(spans, at).fill_null(0)) for at in (0, 1))
            groups[field.name] = self._slices(starts, starts + lengths)
        return groups, mask(found.is_valid())[self._codes]

    def after(self, pattern: str) -> pa.Array:
        """Return what follows `pattern`, which is anchored at the start, or all of a text that lacks it."""
        ends = _lengths(self._shapes)
        return self._slices(ends - _lengths(pc.replace_substring_regex(self._shapes, pattern, "")), ends)

    def count(self, pattern: str) -> Array:
        """Count the matches in each text. Arrow's own count would let `^` match again after each."""
        longer = pc.replace_substring_regex(self._shapes, pattern, r"\0.")
        return (_lengths(longer) - _lengths(self._shapes))[self._codes]

    def _slices(self, starts: Array, ends: Array) -> pa.Array:
        """Cut the bytes from its shape's start to its shape's end out of each text."""
        if not len(self._texts):
            return self._texts
        offsets = text_offsets(self._texts)[:-1]
        return slices(self._texts.buffers()[2], offsets + starts[self._codes], offsets + ends[self._codes])


def first_values(shapes: Shapes, pattern: str) -> pa.Array:
    """Extract the one group of `pattern` from each text, or null if it has no match."""
    groups, has_match = shapes.groups(pattern)
    (values,) = groups.values()
    return values if has_match.all() else pc.if_else(has_match, values, None)


def _lengths(texts: pa.Array) -> Array:
    return np.asarray(pc.binary_length(texts).fill_null(0))
