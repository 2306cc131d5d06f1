"""Templates that a user wrote in a file. They are matched to whole messages, before any value is masked."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import mask
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, locate, read_bytes, shown
from pdfa_spark.inputs.messages.masks import UNITS, WILDCARD

ANY_TEXT = "<...>"
COMMENT = "#"
_VALUE = rf"\S+(?:[\s,:]+\S*\d\S*| ?\(\S*\)| {UNITS})*"  # a word, or a list or size as the masks join them
_PATTERNS = {WILDCARD: _VALUE, f" {ANY_TEXT}": r"(?:\s.*)?", ANY_TEXT: ".*", " ": r"\s+"}
_PIECES = re.compile(f"({'|'.join(map(re.escape, _PATTERNS))})")
_LEVEL_LABEL = re.compile(r"^(WARN|ERROR|FATAL)\|")  # as `templates` lists it; it is no part of a message
_MOST_AT_ONCE = 16  # RE2 refuses a pattern that is too large
_LONGEST = 4000


def read_corrections(path: PathLike) -> tuple[str, ...]:
    """Read the templates in a file, and sort them with the most specific first."""
    try:
        lines = read_bytes(*locate(path)).decode("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {shown(path)} as UTF-8 text, for --templates: {error}") from error
    for number, line in enumerate(lines, 1):
        if len(line) > _LONGEST and not line.startswith(COMMENT):
            raise InputError(
                f"Line {number} of {shown(path)} is longer than a template can be ({_LONGEST:,} characters). "
                f"End it sooner with {ANY_TEXT}."
            )
    texts = (" ".join(line.split()) for line in lines if not line.startswith(COMMENT))
    templates = {_LEVEL_LABEL.sub("", text) for text in texts} - {""}
    return tuple(sorted(templates, key=lambda text: (-len(_PIECES.sub("", text)), ANY_TEXT in text, text)))


def first_fitting(messages: pa.Array, templates: Sequence[str]) -> Array:
    """Find the index of the first template that fits each message, or -1."""
    found = np.full(len(messages), -1)

    def search(rows: Array, first: int, stop: int) -> None:
        """Try the templates from `first` to `stop` at once, and bisect them for the messages that fit."""
        rows = rows[found[rows] < 0]
        if len(rows) and stop - first <= _MOST_AT_ONCE:
            pattern = rf"(?s)^\s*(?:{'|'.join(map(_pattern, templates[first:stop]))})\s*$"
            rows = rows[mask(pc.match_substring_regex(messages.take(rows), pattern))]
        if stop - first == 1:
            found[rows] = first
        elif len(rows):
            search(rows, first, (first + stop) // 2)
            search(rows, (first + stop) // 2, stop)

    search(np.arange(len(messages)), 0, len(templates))
    return found


def _pattern(template: str) -> str:
    return "".join(_PATTERNS.get(piece) or re.escape(piece) for piece in _PIECES.split(template))
