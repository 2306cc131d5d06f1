"""A query, bound to the columns of an input, and applied to each block of its rows."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT, is_text, mask, plain
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.sql import query
from pdfa_spark.inputs.columns.syntax import identifier
from pdfa_spark.inputs.columns.values import flattened
from pdfa_spark.inputs.query.checks import OWN, refusal
from pdfa_spark.inputs.query.names import Names
from pdfa_spark.inputs.query.nesting import as_list, as_struct, as_unseen
from pdfa_spark.inputs.query.tracing import ROW, traced
from pdfa_spark.inputs.rows import BadRow, Origin, RowCounts, Rows
from pdfa_spark.inputs.secrets import without_secrets

# By the type of a column of the result. A JSON string loses its quotes.
_UNQUOTED = {"JSON": "{} ->> '$'", "JSON[]": "to_json({}) ->> '$[*]'"}
_NO_NULLS = ("csv", "excel")  # the formats in which an empty cell stands for null
_SPREADING = re.compile("(?i)unnest|unlist|unpivot|generate_subscripts|regexp_split_to_table")


@dataclass(frozen=True)
class Reshaping:
    sql: str  # over the table `rows`, which has `columns` as c0, c1 and so on
    names: Names
    columns: Sequence[str]  # of the input, which it reads
    results: Sequence[str] = ()  # the columns that it gives
    growth: float = 1  # how many rows it makes of each of the first

    def apply(self, rows: Rows, wanted: Sequence[str] = ()) -> Rows:
        """Reshape `rows`. Those of the `wanted` columns that the query does not give are carried past it."""
        try:
            result = query(
                self.sql, _numbered(rows.table, self.columns), blame=f"--query on {rows.origin.name}"
            )
        except InputError as error:
            reason = without_secrets(pa.array([str(error)]))[0].as_py().rstrip(". ")
            raise InputError(f"{reason}. Within try(...), a value that fails is null instead.") from None
        origins = result[ROW].to_numpy()
        if (np.diff(origins) < 0).any():  # after UNION ALL
            order = np.argsort(origins, kind="stable")
            result, origins = result.take(order), origins[order]
        result = flattened(result.drop_columns(ROW))
        columns = dict(zip(result.column_names, result.columns, strict=True))
        columns |= {name: rows.table[name].take(origins) for name in wanted if name not in columns}
        numbers, dropped = np.asarray(rows.numbers, np.int64)[origins], self._unshaped(rows, origins)
        return replace(rows, table=pa.table(columns), numbers=numbers, dropped=rows.dropped + dropped)

    @property
    def may_lose_rows(self) -> bool:
        return bool(_SPREADING.search(self.sql))

    def _unshaped(self, rows: Rows, origins: Array) -> RowCounts:
        """Count the rows that are not among `origins` and lack a value, as when a key has been renamed.

        One whose list is merely empty has nothing to lose.
        """
        lost = np.flatnonzero(np.bincount(origins, minlength=len(rows)) == 0)
        if not len(lost):
            return RowCounts()
        cells = _numbered(rows.table, self.columns).drop_columns(ROW).take(lost)
        is_null = np.column_stack([mask(column.is_null()) for column in cells.columns])
        if not len(lacking := np.flatnonzero(is_null.any(axis=1))):
            return RowCounts()
        reason = f'has no "{self.columns[is_null[lacking[0]].argmax()]}"'
        first = BadRow(rows.place, int(rows.numbers[lost[lacking[0]]]), rows.origin, reason)
        return RowCounts(unshaped=len(lacking), first_unshaped=first)

    def of_head(self, head: pa.Table, owner: str) -> pa.Table:
        return self.apply(Rows.starting(head, Origin(owner))).table


def bind(names: Names, head: pa.Table, owner: str, format: str | None, is_remembered: bool) -> Reshaping:
    """Bind a checked query to the input `owner`, which starts with `head`."""
    for name in names.pseudo_columns(head.column_names):
        raise refusal(f"{name} as a value")
    columns = [name for name in head.column_names if names.reads_all or names.names(name)]
    if format == "json":
        columns += _further_keys(names, head.column_names, is_remembered)
    columns = columns or head.column_names[:1]  # a reader needs one to count the rows by
    rows = _numbered(head, columns)
    cells = {name: _cell(f"c{at}", rows[at], format, names.keys) for at, name in enumerate(columns)}
    try:
        return Reshaping(_bound_sql(names, cells, rows, owner), names, columns)
    except InputError as error:
        problem = str(error).rstrip(". !")
    if format == "json":  # on a quiet night, an array may be empty in every record
        unseen = {name: cell for at, name in enumerate(columns) if (cell := as_unseen(f"c{at}", rows[at]))}
        with suppress(InputError):
            return Reshaping(_bound_sql(names, cells | unseen, rows, owner), names, columns)
    advice = " This is the model's query, and --query none turns it off." * is_remembered
    raise InputError(
        f"{problem}. The columns of the input are: {', '.join(head.column_names)[:1000]}.{advice}"
    )


def _bound_sql(names: Names, cells: dict[str, str], rows: pa.Table, owner: str) -> str:
    """Write the query over `rows`, given the SQL of each column of `input`."""
    given = [f"{value} AS {identifier(name)}" for name, value in _with_structs(cells, names).items()]
    inner = f"WITH input AS (SELECT {', '.join([*given, ROW])} FROM rows) FROM ({traced(names.tree)})"
    described = query(f"DESCRIBE {inner}", rows, blame=f"--query on {owner}")
    kinds = dict(zip(described["column_name"].to_pylist(), described["column_type"].to_pylist(), strict=True))
    selected = [
        f"{_UNQUOTED.get(kind, '{}').format(identifier(name))} AS {identifier(name)}"
        for name, kind in kinds.items()
        if name == ROW or not name.startswith(OWN)
    ]
    return f"SELECT {', '.join(selected)} FROM ({inner})"


def _numbered(table: pa.Table, columns: Sequence[str]) -> pa.Table:
    """Make the table `rows`. A column that `table` lacks is null, as a key of JSON can be."""
    found = (spelled(name, table.column_names) for name in columns)
    arrays = [plain(table[name]) if name else pa.nulls(len(table), TEXT) for name in found]
    return pa.table({f"c{at}": values for at, values in enumerate(arrays)} | {ROW: np.arange(len(table))})


def _further_keys(names: Names, columns: Sequence[str], is_remembered: bool) -> list[str]:
    """Find the keys of JSON to read, beside the `columns` of the first records.

    Those are whole objects, and what a model's query names: that was no typo, but may be rare.
    """
    further = []
    for name in names.free_columns:
        has_fields = any(each.lower().startswith(f"{name}.".lower()) for each in columns)
        is_whole_object = has_fields and not names.looks_into(name.partition(".")[0])
        if not spelled(name, columns) and (is_whole_object or (is_remembered and not has_fields)):
            further.append(name)
    return further


def _cell(name: str, first: pa.ChunkedArray, format: str | None, keys: Sequence[str]) -> str:
    """Write the SQL for the column `name` of `rows`, which has these `first` values."""
    if format == "json" and is_text(first.type):
        return as_list(name, first, keys)
    return f"NULLIF({name}, '')" if format in _NO_NULLS and is_text(first.type) else name


def _with_structs(cells: dict[str, str], names: Names) -> dict[str, str]:
    """Add each struct that the query names, such as `user` for the column user.id."""
    structs = {}
    for root in dict.fromkeys(name.partition(".")[0] for name in cells if "." in name[1:]):
        if names.looks_into(root) or (names.names(root) and root not in cells):
            start = f"{root}."
            structs[root] = as_struct(
                {name.removeprefix(start): cells[name] for name in cells if name.startswith(start)}
            )
    return cells | structs
