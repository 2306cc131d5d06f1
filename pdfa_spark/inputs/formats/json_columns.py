"""Extract columns from JSON records, whose texts are in the column `line`."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import USUAL, key, listed_names, spelled
from pdfa_spark.inputs.columns.sql import query
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Rows, quoted

Keys = dict[str, tuple[tuple[str, ...], bool]]  # for each column its path, and whether it holds arrays

_ARRAY = (
    "CASE WHEN {0}[1] = '[' AND json_valid({0}) THEN "
    "CASE WHEN NOT list_has_any(json_type({0}, '$[*]'), ['OBJECT', 'ARRAY']) "
    "THEN json_extract_string({0}, '$[*]') END END"
)
_JOURNAL_MESSAGE = "MESSAGE"  # journald writes it as an array of bytes if it holds a control character
_FLOAT = r"^-?\d+(\.\d+|(\.\d+)?e\S+)$"
# A number that would come back otherwise from a 64-bit float: 1.10, 1e2, or one of many digits.
_FRAGILE = r"-?(?:\d+\.\d+0|\d+(?:\.\d+)?[eE][-+]?\d\d?|\d{9,}\.\d{8,}|\d+\.\d{9,}|\d{11,}\.\d+)"
_BYTE = r"(1?\d?\d|2[0-4]\d|25[0-5])"


def find_keys(rows: Rows, options: Options | None = None) -> Keys:
    """Find the columns of the first records. Keys may be ids, so past a limit only the commonest stay."""
    keys, counts = _all_keys(rows, options)
    if len(keys) <= limits.MAX_KEYS:
        return keys
    given = (
        name for role in (*USUAL, "where", "query") for name in listed_names(getattr(options, role, None))
    )
    asked = key(" ".join(given))
    ranked = sorted(keys, key=lambda name: (key(name) not in asked, -counts[name], len(keys[name][0])))
    kept = set(ranked[: limits.MAX_KEYS])
    return {name: place for name, place in keys.items() if name in kept}


def wanted_keys(
    first: Rows, columns: Sequence[str], partitions: Sequence[str] = (), options: Options | None = None
) -> Keys:
    """Find the path of each of `columns`, going by the `first` records."""
    keys, _ = _all_keys(first, options)
    wanted = {name: keys[name] for column in columns if (name := spelled(column, list(keys)))}
    # A key may be absent from the first records, and come later.
    absent = [name for name in columns if not spelled(name, [*keys, *partitions])]
    return wanted | {name: (tuple(name.split(".")), False) for name in absent}


def _all_keys(rows: Rows, options: Options | None) -> tuple[Keys, Counter[str]]:
    """Find every column of the first records, and count the records that have it."""
    keys: Keys = {}
    counts = Counter[str]()
    parses_arrays = not (options and options.query)  # a query is given their text

    def visit(value: Any, path: tuple[str, ...]) -> None:
        if isinstance(value, dict):
            for name, inner in value.items() if len(path) < limits.MAX_DEPTH else ():
                visit(inner, (*path, name))
        elif path or isinstance(value, list):
            name = ".".join(path).encode(errors="replace").decode() or "events"
            holds_arrays = parses_arrays and isinstance(value, list) and name != _JOURNAL_MESSAGE
            keys[name] = (path, holds_arrays or keys.get(name, ((), False))[1])
            counts[name] += 1

    for record in _records(rows.table["line"]):
        visit(record, ())
    return keys, counts


def _records(lines: pa.ChunkedArray) -> Iterator[Any]:
    for line in lines[:HEAD_ROWS].to_pylist():
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def extract(rows: Rows, keys: Keys, numbers_as_written: bool = True) -> Rows:
    """Extract the columns in `keys` from the records. A line that is no record is a bad row."""
    lines = rows.table["line"]
    names = [name for name in keys if name]
    scalars = [name for name in names if not keys[name][1]]
    # One call parses a line once, for all its values.
    paths = ", ".join(_sql_path(keys[name][0]) for name in names) or "'$'"
    cells = f"CASE WHEN line[1] IN ('{{', '[') THEN try(json_extract_string(line, [{paths}])) END"
    selected = [_sql_value(name, keys[name][1], f"cells[{at}]") for at, name in enumerate(names, 1)]
    sql = f"SELECT {', '.join(['cells IS NULL', *selected])} FROM (SELECT {cells} AS cells FROM rows)"
    found = query(sql, rows.table.select(["line"]), blame=rows.origin.name)
    columns = dict(zip(names, found.columns[1:], strict=True))
    for name in scalars if numbers_as_written else ():
        columns[name] = _numbers_as_written(columns[name], lines, keys[name][0][-1])
    if _JOURNAL_MESSAGE in scalars:
        columns[_JOURNAL_MESSAGE] = _bytes_as_text(whole(columns[_JOURNAL_MESSAGE]))
    table = pa.table(columns) if names else found.select([])
    return replace(rows, table=table).without(
        mask(found.column(0)), lambda row: f"is not a JSON record: {quoted(lines[row])}"
    )


def parse_arrays(texts: pa.Array) -> pa.Array:
    """Parse each JSON array into a list of texts, or null."""
    sql = f"SELECT {_ARRAY.format('text')} FROM rows"
    return whole(query(sql, pa.table({"text": texts}), blame="the column of traces").column(0))


def _sql_value(name: str, holds_arrays: bool, cell: str) -> str:
    """Write the SQL for a column. Among arrays a single value is an array of one, except for traces."""
    if not holds_arrays:
        return cell
    if key(name) in USUAL["trace"].split():
        return _ARRAY.format(cell)
    return f"CASE WHEN {cell}[1] NOT IN ('[', '{{') THEN [{cell}] ELSE {_ARRAY.format(cell)} END"


def _sql_path(path: Sequence[str]) -> str:
    steps = "".join(f".{json.dumps(name, ensure_ascii=False)}" for name in path)
    return "'${}'".format(steps.replace("'", "''").encode(errors="replace").decode())


def _numbers_as_written(
    values: pa.ChunkedArray, lines: pa.ChunkedArray, name: str
) -> pa.Array | pa.ChunkedArray:
    """Restore numbers from their lines. The parser gives 1.10 as 1.1, which would make two cases one."""
    texts = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in values.chunks)
    if not any((text == ord(".")).any() for text in texts):  # many times quicker than a search of each value
        return values
    is_float = mask(pc.match_substring_regex(values, _FLOAT))
    if not is_float.any():
        return values
    spelled_name = re.escape(json.dumps(name, ensure_ascii=False).encode(errors="replace").decode())
    pattern = rf"{spelled_name}\s*:\s*(?P<number>{_FRAGILE})\s*[,}}]"
    is_float = is_float & mask(pc.match_substring_regex(lines, pattern))
    if not is_float.any():
        return values
    parsed = whole(values.filter(is_float)).cast(TEXT)
    written = pc.extract_regex(whole(lines.filter(is_float)), pattern).flatten()[0]
    # Another object of the record may have a key of the same name.
    is_same = pc.equal(written.cast(pa.float64()), parsed.cast(pa.float64()))
    return pc.replace_with_mask(whole(values).cast(TEXT), is_float, pc.if_else(is_same, written, parsed))


def _bytes_as_text(values: pa.Array) -> pa.Array:
    is_bytes = mask(pc.match_substring_regex(values, rf"^\[({_BYTE},)*{_BYTE}\]$"))
    arrays = (map(int, text[1:-1].split(",")) for text in values.filter(is_bytes).to_pylist())
    texts = [bytes(array).decode(errors="replace").strip() for array in arrays]
    return pc.replace_with_mask(values, is_bytes, pa.array(texts, values.type))
