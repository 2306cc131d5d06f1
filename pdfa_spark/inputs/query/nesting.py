"""Give a query the nested values that readers take apart or leave as text."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from pdfa_spark.inputs.columns.syntax import literal
from pdfa_spark.inputs.limits import MAX_DEPTH
from pdfa_spark.inputs.rows import HEAD_ROWS


def as_struct(fields: Mapping[str, str]) -> str:
    """Put SQL values with names such as user.id together again. A struct with no value in it is null."""
    inner = defaultdict[str, dict[str, str]](dict)
    for name, value in fields.items():
        first, _, rest = name.partition(".")
        inner[first][rest] = value
    packed = {
        name: own[""] if list(own) == [""] else as_struct({rest: own[rest] for rest in own if rest})
        for name, own in inner.items()
    }
    has_value = " OR ".join(f"{value} IS NOT NULL" for value in fields.values())
    entries = ", ".join(f"{literal(name)}: {value}" for name, value in packed.items())
    return f"CASE WHEN {has_value} THEN {{{entries}}} END"


def as_list(name: str, first: pa.ChunkedArray, further_keys: Sequence[str]) -> str:
    """Write the SQL for the text column `name` of a JSON file: a list, if its `first` values are arrays.

    Values are text, as everywhere in JSON. Each object also gets those `further_keys` that these rows lack.
    """
    texts = [text for text in first.to_pylist() if text]
    if not (any(text[0] == "[" for text in texts) and all(text[0] in "[{" for text in texts)):
        return name
    try:
        arrays = [json.loads(text if text[0] == "[" else f"[{text}]") for text in texts]
    except (ValueError, RecursionError):
        return name
    seen = json.dumps(_structure(arrays, ()), ensure_ascii=False).lower()
    structure = _structure(arrays, [key for key in further_keys if f'"{key.lower()}":' not in seen])
    # Among arrays, a single value is an array of one.
    single = f"WHEN {name}[1] = '{{' THEN '[' || {name} || ']' WHEN {name}[1] <> '[' THEN to_json([{name}])"
    return f"from_json(CASE {single} ELSE {name} END, {literal(json.dumps(structure))})"


def as_unseen(name: str, first: pa.ChunkedArray) -> str | None:
    """Write the SQL for an array whose `first` values show nothing of its shape. None if they show some."""
    if any(value not in (None, "[]") for value in first.to_pylist()):
        return None
    failure = literal(
        f"a key that it takes apart is empty in the first {HEAD_ROWS:,} records, and later is not"
    )
    return f"CASE WHEN {name} <> '[]' THEN error({failure}) ELSE []::JSON[] END"


def _structure(values: list[Any], further_keys: Sequence[str], depth: int = 0) -> Any:
    kinds = {type(value) for value in values if value is not None} if depth < MAX_DEPTH else set()
    if kinds == {list}:
        items = [item for each in values for item in each or ()]
        return [_structure(items, further_keys, depth + 1) if items or not depth else "JSON"]
    if kinds != {dict}:
        return "VARCHAR"
    by_key = defaultdict(list)
    for name, value in (pair for each in values for pair in (each or {}).items()):
        by_key[name].append(value)
    spellings = {name.lower(): name for name in reversed([*by_key, *further_keys]) if name}  # as DuckDB sees
    fields = {
        name: _structure(by_key[name], further_keys, depth + 1) for name in reversed(spellings.values())
    }
    return fields or "VARCHAR"
