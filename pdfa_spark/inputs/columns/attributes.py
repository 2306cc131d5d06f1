"""Find the columns of `--attributes`, and read their cells as values."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, is_list, plain, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.names import listed_names, missing_column, spelled
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.columns.values import as_text, encode
from pdfa_spark.inputs.options import Columns
from pdfa_spark.model.reading import TURNED_OFF
from pdfa_spark.traces.attributes import MISSING, Values

# Whole numbers stay as they are written, since they may be ids such as 007 or 12e4.
_FRACTION = r"^-?\d+(\.\d+([eE][-+]?\d+)?|[eE][-+]\d+)$"
_TRUTHS = pa.array(["True", "TRUE", "False", "FALSE"], TEXT)


def asked_attributes(asked: Columns, remembered: Sequence[str], names: Sequence[str] = ()) -> list[str]:
    """List the attributes of the option, or else of the model. An entry a,b is two, unless in `names`."""
    entries = listed_names(asked)
    listed = [name for entry in entries for name in ([entry] if entry in names else entry.split(","))]
    if tuple(listed) == TURNED_OFF:
        return []
    return [spelled(name, remembered) or name for name in listed] or list(remembered)


def attribute_columns(
    names: Sequence[str], owner: str, asked: Columns, remembered: Sequence[str]
) -> tuple[str, ...]:
    """Find the attributes among the columns `names`, each once. A model's keep its spelling."""
    columns = []
    for name in asked_attributes(asked, remembered, names):
        if (found := spelled(name, names)) is None:
            advice = "Name one of them with --attributes."
            if name in remembered:
                advice = "The model has it as an attribute. To do without any, give --attributes none."
            raise missing_column(owner, f'column "{name}"', names, advice)
        columns.append(name if name in remembered else found)
    return tuple(dict.fromkeys(columns))


def check_learned(attributes: Sequence[str], learned: Sequence[str]) -> None:
    """Refuse to score an attribute that the model knows nothing of."""
    if unknown := [name for name in attributes if name not in learned]:
        raise InputError(
            f'The model has no attribute "{unknown[0]}". It has: {", ".join(learned) or "none"}. '
            "Give --attributes to learn."
        )


def read_values(cells: pa.Array | pa.ChunkedArray, column: str, privacy: Privacy) -> Values:
    """Read a value from each cell, alike for any format: 2.50 is 2.5, and null or blank is `MISSING`."""
    if pa.types.is_nested(cells.type):
        raise InputError(
            f'The column "{column}" holds {cells.type}, and an attribute has one value for each event. '
            "Leave it out of --attributes."
        )
    if pa.types.is_float64(cells.type) or pa.types.is_integer(cells.type):  # with one spelling, and no secret
        encoded = pc.dictionary_encode(whole(cells), null_encoding="encode")
        return Values.of(as_text(encoded.dictionary).fill_null(MISSING)).take(np.asarray(encoded.indices))
    names, codes = encode(cells)
    names = pc.utf8_trim_whitespace(names).fill_null(MISSING)
    is_fraction = pc.match_substring_regex(names, _FRACTION)
    if is_fraction.true_count:
        numbers = as_text(names.filter(is_fraction).cast(pa.float64()))
        names = pc.replace_with_mask(names, is_fraction, numbers)
    if (is_truth := pc.is_in(names, _TRUTHS)).true_count:
        names = pc.if_else(is_truth, pc.utf8_lower(names), names)
    return Values.of(privacy.masked(names, column)).take(codes)


def read_trace_values(
    cells: pa.Array | pa.ChunkedArray, column: str, lengths: Array, privacy: Privacy
) -> Values:
    """Read the values of rows that hold traces of `lengths`. A cell is an array, or one value for all."""
    if not is_list(cells.type):
        return read_values(cells, column, privacy).take(np.repeat(np.arange(len(lengths)), lengths))
    arrays = plain(cells)
    sizes = np.asarray(pc.list_value_length(arrays).fill_null(0))
    if (misfits := np.flatnonzero(sizes != lengths)).size:
        raise InputError(
            f'The column "{column}" has {sizes[misfits[0]]:,} values in a row with {lengths[misfits[0]]:,} '
            "events. Give it one for each event, or leave it out of --attributes."
        )
    return read_values(arrays.flatten(), column, privacy)
