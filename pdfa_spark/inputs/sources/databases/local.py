"""SQLite and DuckDB files. Connections to them share no snapshot, so one task reads a table."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.inputs.columns.syntax import identifier
from pdfa_spark.inputs.columns.values import as_text, spell
from pdfa_spark.inputs.columns.where import Comparison
from pdfa_spark.inputs.formats.file import library
from pdfa_spark.inputs.sources.databases.table import Table, TableName, choose_table, compared, statement

_BLOCK_ROWS = 1 << 16
_MARGIN_DAYS = 2  # SQLite and DuckDB may read a time's zone or its date differently, but by less
_SQLITE_TABLES = """
SELECT name, type = 'table' AND sql NOT LIKE '%)%WITHOUT%ROWID%' FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
"""
_DUCKDB_TABLES = """
SELECT table_schema, table_name, table_schema = 'main', table_type FROM information_schema.tables
"""


@dataclass(frozen=True, kw_only=True)
class SqliteTable(Table):
    """A column may hold values of any type, so all are read as text."""

    path: str

    @staticmethod
    def find(path: str, name: str, asked: str | None) -> "SqliteTable":
        with _sqlite(path, name) as connection:
            is_ordered = dict(connection.execute(_SQLITE_TABLES))
            found = choose_table([TableName("main", each) for each in is_ordered], asked, name)
            described = connection.execute(f"SELECT * FROM {found.sql} LIMIT 0").description
        types = dict.fromkeys((column[0] for column in described), "VARCHAR")
        return SqliteTable(
            **_identity(path, name, found), types=types, is_ordered=bool(is_ordered[found.table])
        )

    def read(
        self, columns: Sequence[str], filters: Sequence[str], limit: int | None = None
    ) -> Iterator[pa.Table]:
        table = self.sql + " NOT INDEXED" * self.is_ordered  # an index would give its own order
        with _sqlite(self.path, self.name) as connection:
            cursor = connection.execute(
                statement(list(map(identifier, columns)), table, filters, limit=limit)
            )
            while rows := cursor.fetchmany(_BLOCK_ROWS):
                yield pa.table(list(map(_texts, zip(*rows, strict=True))), names=list(columns))

    def filter(self, column: str, comparison: Comparison, read_as: str | None) -> str | None:
        """Only the values of one type are compared. Those of the others pass."""
        name = identifier(column)
        if not read_as:
            kind, test = "text", super().filter(column, comparison, read_as)
        elif read_as.startswith("DECIMAL"):
            kind, test = "integer", compared(name, comparison, "BIGINT")
        else:
            kind, test = "text", _near_time(name, comparison, read_as)
        return test and f"(typeof({name}) <> '{kind}' OR coalesce({test}, 1))"


def _near_time(column: str, comparison: Comparison, read_as: str) -> str | None:
    """Write a comparison of a date or time in text, with a margin. None for any other comparison."""
    if not (read_as.startswith(("DATE", "TIMESTAMP")) and (times := comparison.values(read_as))):
        return None
    lead = f"julianday({column}) - julianday('{times[0]}')"
    before, after = f"{lead} < {_MARGIN_DAYS}", f"{lead} > -{_MARGIN_DAYS}"
    return {"<": before, ">": after, "=": f"{before} AND {after}"}.get(comparison.operator[0])


@dataclass(frozen=True, kw_only=True)
class DuckDbTable(Table):
    path: str

    @staticmethod
    def find(path: str, name: str, asked: str | None) -> "DuckDbTable":
        with _duckdb(path, name) as connection:
            kinds = {TableName(*row[:3]): row[3] for row in connection.sql(_DUCKDB_TABLES).fetchall()}
            found = choose_table(list(kinds), asked, name)
            types = {row[0]: row[1] for row in connection.sql(f"DESCRIBE {found.sql}").fetchall()}
        return DuckDbTable(**_identity(path, name, found), types=types, is_ordered=kinds[found] != "VIEW")

    def read(
        self, columns: Sequence[str], filters: Sequence[str], limit: int | None = None
    ) -> Iterator[pa.Table]:
        with _duckdb(self.path, self.name) as connection:
            rows = connection.sql(statement(list(map(identifier, columns)), self.sql, filters, limit=limit))
            yield from map(pa.table, pa.RecordBatchReader.from_stream(rows))


def _identity(path: str, name: str, found: TableName) -> dict[str, Any]:
    address = f"{found.schema}.{found.table} in {os.path.realpath(path)}"
    return {"name": f"{found} in {name}", "address": address, "sql": found.sql, "path": path}


@contextmanager
def _sqlite(path: str, name: str) -> Iterator[sqlite3.Connection]:
    with library("databases", name):
        uri = f"{Path(path).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as connection:
            yield connection


@contextmanager
def _duckdb(path: str, name: str) -> Iterator[Any]:
    """Open the file with no reach beyond it, since its views are SQL that we have not checked."""
    from pdfa_spark.inputs.columns.sql import connect

    with library("databases", name), closing(connect(path)) as connection:
        yield connection


def _texts(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1:
        return as_text(pa.array(values, TEXT if kinds <= {str} else None))
    blobs = iter(
        as_text(pa.array([each for each in values if isinstance(each, bytes)], pa.binary())).to_pylist()
    )
    return pa.array(spell([next(blobs) if isinstance(each, bytes) else each for each in values]), TEXT)
