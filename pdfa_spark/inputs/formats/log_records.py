"""Log lines that are records, in JSON or in logfmt (key=value ...). Their keys are columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import whole
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.rows import HEAD_ROWS, Rows
from pdfa_spark.inputs.tuning import TUNING

_KEY, _VALUE = r"[\w.@/-]+", r'"(?:\\.|[^"\\])*"|[^\s"]\S*|'
_PAIR = f"{_KEY}=(?:{_VALUE})"
RECORDS = {"json": r'^\{\s*"', "logfmt": rf"^{_PAIR}(?:\s+{_PAIR})+$"}  # what a line of each kind matches


def read_records(kind: str, rows: Rows, first: Rows, columns: Sequence[str] | None) -> Rows:
    """Parse records into `columns`, or into all columns that the file's `first` lines have.

    A line that is no record, such as a banner, has nulls. One of broken JSON is a bad row.
    """
    lines = whole(rows.table["line"])
    records = pc.if_else(pc.match_substring_regex(lines, RECORDS[kind]), lines, "{}")
    if kind == "json":
        from pdfa_spark.inputs.formats import json_columns

        keys = json_columns.find_keys(first) if columns is None else json_columns.wanted_keys(first, columns)
        found = json_columns.extract(replace(rows, table=pa.table({"line": records})), keys)
        lines = lines.filter(np.isin(rows.numbers, found.numbers)) if len(found) < len(rows) else lines
        values = dict(zip(found.table.column_names, found.table.columns, strict=True))
    else:
        found, known = rows, _logfmt_keys(first)
        names = known if columns is None else [spelled(name, known) or name for name in columns]
        values = {name: _logfmt_values(records, name) for name in names}
    return replace(found, table=pa.table(values | {"line": lines}))


def _logfmt_keys(rows: Rows) -> list[str]:
    lines = rows.table["line"][:HEAD_ROWS]
    records = lines.filter(pc.match_substring_regex(lines, RECORDS["logfmt"])).to_pylist()
    pairs = (pair for line in records for pair in re.finditer(f"({_KEY})=(?:{_VALUE})", line, re.ASCII))
    return list(dict.fromkeys(pair[1] for pair in pairs))[: TUNING.logfmt_keys]


def _logfmt_values(records: pa.Array, name: str) -> pa.Array:
    """Extract the values of the key `name`. Earlier pairs are matched whole, since a value may hold `=`."""
    pattern = rf"^(?:{_PAIR}\s+)*?{re.escape(name)}=(?P<value>{_VALUE})(?:\s|$)"
    values = pc.extract_regex(records, pattern).flatten()[0]
    unquoted = pc.replace_substring_regex(pc.utf8_slice_codeunits(values, 1, -1), r'\\(["\\])', r"\1")
    return pc.if_else(pc.starts_with(values, '"'), unquoted, values)
