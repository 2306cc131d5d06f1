"""Convert columns of any type to text, with each distinct value stored once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.traces.codes import renumbered

JOINER = "|"
NO_EVENT = "\0no event"  # holds the place of an empty trace in a table of events

_FLOATS_AND_BOOLS = (float, np.float32, bool, np.bool_)  # the numbers that Python spells otherwise than Arrow
_MISSING = ("nan", "NaT", "<NA>")  # how NumPy and pandas print a missing value


class Coded(NamedTuple):
    """Dictionary-encoded text: value i is `names[codes[i]]`. A name may be null, and may come twice."""

    names: pa.Array
    codes: Array

    def renamed(self, function: Callable[[pa.Array], pa.Array]) -> "Coded":
        return Coded(function(self.names), self.codes)

    def missing(self) -> Array:
        """For each value, whether it is null or blank."""
        blank = mask(pc.equal(pc.binary_length(pc.utf8_ltrim_whitespace(self.names)), 0), null=True)
        return blank[self.codes] if blank.any() else np.zeros(len(self.codes), bool)

    def distinct(self) -> "Coded":
        """Merge equal names."""
        names, recode = encode(self.names)
        return self if len(names) == len(self.names) else Coded(names, recode[self.codes])

    def only(self, wanted: Array | slice) -> "Coded":
        """Select the `wanted` values, and drop the names that they do not use."""
        used, codes = renumbered(self.codes[wanted], len(self.names))
        return Coded(self.names.take(used), codes)

    def texts(self) -> pa.Array:
        return self.names.take(self.codes)


def flattened(table: pa.Table) -> pa.Table:
    """Make a column of each field of a struct, named like user.id."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def as_text(values: pa.Array) -> pa.Array:
    """Convert values to text, in one spelling: 1.0 is "1", True is "true", and NaN is null."""
    if pa.types.is_nested(values.type):
        raise InputError(
            f"Values of type {values.type} cannot be a case, an event or a time. For arrays, use --trace. "
            "To take nested values apart, use --query."
        )
    if pa.types.is_floating(values.type):  # pandas makes floats of ids, with NaN where one is missing
        integers = values.cast(pa.int64(), safe=False)
        texts = pc.if_else(pc.is_nan(values), None, values.cast(TEXT))
        return pc.if_else(
            pc.equal(integers.cast(values.type, safe=False), values), integers.cast(TEXT), texts
        )
    values = getattr(values, "storage", values)
    if pa.types.is_interval(values.type):  # Arrow has no spelling for these, so they get that of ISO 8601
        spans = values.to_pylist()
        return pa.array([each and f"P{each[0]}M{each[1]}DT{each[2] / 1e9:.15g}S" for each in spans], TEXT)
    try:
        return values.cast(TEXT)
    except pa.ArrowInvalid:  # bytes that are no text, such as a UUID
        names, codes = _encode(values)
        return pa.array([name and _text_or_hex(name) for name in names.to_pylist()], TEXT).take(codes)


def _text_or_hex(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeError:
        return value.hex()


def spell(values: Sequence[Any]) -> list[str | None]:
    """Convert Python objects of mixed types to text, or None if missing. Numbers follow `as_text`."""
    texts: list[str | None] = [None] * len(values)
    places_by_type = defaultdict(list)
    for at, value in enumerate(values):
        if isinstance(value, str):
            texts[at] = value
        elif isinstance(value, _FLOATS_AND_BOOLS):
            places_by_type[type(value)].append(at)
        elif value is not None and (text := str(value)) not in _MISSING:
            texts[at] = text
    for places in places_by_type.values():
        column = as_text(pa.array([values[at] for at in places]))
        for at, text in zip(places, column.to_pylist(), strict=True):
            texts[at] = text
    return texts


def encode(column: pa.Array | pa.ChunkedArray) -> Coded:
    """Dictionary-encode a column as text, with its names in order of first appearance."""
    values = whole(column)
    if pa.types.is_dictionary(values.type):
        names = pa.concat_arrays([as_text(values.dictionary), pa.nulls(1, TEXT)])
        indices = values.indices.cast(pa.int32())
        return Coded(
            names, np.asarray(indices.fill_null(len(names) - 1) if indices.null_count else indices)
        ).only(slice(None))
    if not (pa.types.is_integer(values.type) or pa.types.is_string(values.type)):
        values = as_text(values)
    names, codes = _encode(values)
    return Coded(names.cast(TEXT), codes)


def _encode(values: pa.Array) -> tuple[pa.Array, Array]:
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    return encoded.dictionary, np.asarray(encoded.indices)


def join(parts: Sequence[pa.Array], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(separator, TEXT))


def combine(parts: Sequence[Coded]) -> Coded:
    """Join several columns into one. The joiner is escaped, so that different rows get different names."""
    if len(parts) == 1:
        return parts[0]
    joined = Coded(_escaped(parts[0].names), parts[0].codes)
    for part in parts[1:]:  # only the distinct pairs are joined as text
        pairs, codes = _encode(pa.array(arc_keys(joined.codes, part.codes)))
        left, right = split_keys(np.asarray(pairs))
        joined = Coded(join([joined.names.take(left), _escaped(part.names).take(right)], JOINER), codes)
    return joined.distinct()


def _escaped(names: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(names.fill_null(""), r"([|\\])", r"\\\1")


def numerals(numbers: Array) -> pa.Array:
    return pa.array(numbers).cast(TEXT)
