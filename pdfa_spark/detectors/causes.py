"""The names of causes: their words, and the ids that are made from those."""

import hashlib
import re

import pyarrow as pa
import pyarrow.compute as pc

NEW_EVENT = "new event"
_LONGEST_WORDS = 40  # characters of a cause's text in its id
_ID = re.compile(r"([a-z0-9-]+-[0-9a-f]{6})([0-9a-f]{2})")


def phrase(*words: str | pa.Array) -> pa.Array:
    """Join texts and columns of text with spaces, row by row. A row with a null is null."""
    parts = [each if isinstance(each, str) else each.cast(pa.string()) for each in words]
    return pc.binary_join_element_wise(*parts, " ")


def cause_id(text: str) -> str:
    """Make an id that is safe in a shell: the first words of `text`, its hash, and two check digits."""
    words = re.sub(r"[^a-z0-9]+", "-", text.lower())[:_LONGEST_WORDS].strip("-") or "cause"
    stem = f"{words}-{_digits(text, 6)}"
    return stem + _digits(stem, 2)


def cause_ids(texts: pa.Array) -> pa.Array:
    coded = pc.dictionary_encode(texts)
    return pa.array(map(cause_id, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def is_cause_id(text: str) -> bool:
    """Whether `cause_id` can have made `text`. All but 1 in 256 typing errors fail."""
    parts = _ID.fullmatch(text)
    return parts is not None and parts[2] == _digits(parts[1], 2)


def _digits(text: str, count: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:count]
