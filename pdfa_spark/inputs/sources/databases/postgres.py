"""PostgreSQL, through ADBC. The parts of a large table are read at once, from one exported snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import pyarrow as pa

from pdfa_spark.core.urls import DatabaseUrl
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.engines.shuffle import count_tasks
from pdfa_spark.inputs.columns.syntax import identifier, literal
from pdfa_spark.inputs.sources.databases.postgres_server import Server, Transaction
from pdfa_spark.inputs.sources.databases.table import Table, TableName, choose_table, statement
from pdfa_spark.inputs.sources.splits import SPLIT_EVENTS

MOST_PARTS = 16  # each takes a connection, of which a server allows 100 by default
_PAGE_ROWS = 100  # roughly
_SAMPLED_PAGES = 300  # that tell how the keys are spread

# The types that Arrow has too, and DuckDB's names for them. Any other is read as the server spells it.
_TYPES = {
    "bool": "BOOLEAN", "int2": "INTEGER", "int4": "INTEGER", "int8": "BIGINT", "float4": "FLOAT",
    "float8": "DOUBLE", "bytea": "BLOB", "date": "DATE", "timestamp": "TIMESTAMP",
    "timestamptz": "TIMESTAMP WITH TIME ZONE", "array": "VARCHAR[]",
}  # fmt: skip
_TABLES = """
SELECT nspname::text, relname::text, pg_table_is_visible(c.oid), c.oid::int8,
    relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
"""
_COLUMNS = """
SELECT attname::text,
    CASE WHEN t.typcategory = 'A' THEN 'array' ELSE coalesce(base.typname, t.typname)::text END,
    array_position(indkey::int2[], attnum)
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_type base ON base.oid = t.typbasetype
    LEFT JOIN pg_index ON indrelid = attrelid AND indisprimary
WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped
    AND has_column_privilege(attrelid, attnum, 'SELECT')
ORDER BY attnum
"""
_PAGES = """
SELECT pg_relation_size(oid) / current_setting('block_size')::int8 FROM pg_class
WHERE oid = {oid} OR oid IN (SELECT relid FROM pg_partition_tree({oid}))
"""


@dataclass(frozen=True, kw_only=True)
class PostgresTable(Table):
    server: Server
    oid: int
    is_stored: bool  # whether the places of its rows can be seen: not in a view, nor with only some columns
    key: Sequence[str]  # the columns that order the rows; if there are none, their places on disk do
    snapshot: str | None = None
    bounds: Sequence[str] = ()  # the filters that make it a part

    def read(
        self, columns: Sequence[str], filters: Sequence[str], limit: int | None = None
    ) -> Iterator[pa.Table]:
        order = [f"t.{identifier(name)}" for name in self.key]
        if self.is_stored and not (order or limit):
            order = ["t.ctid", "t.tableoid"]
        values = [f"{self._value(name)} AS {identifier(name)}" for name in columns]
        with self.server.transaction(self.name, self.snapshot) as transaction:
            yield from transaction.stream(
                statement(values, f"{self.sql} t", [*self.bounds, *filters], order, limit)
            )

    def as_text(self, column: str, operator: str) -> str:
        """A test of equality keeps the column's collation, and so its index: it can only pass more rows."""
        return f"{identifier(column)}::text" + ("" if operator in ("=", "IN") else ' COLLATE "C"')

    def split(self, engine: Engine, held: ExitStack) -> Sequence[Table]:
        if not self.is_stored:
            return [self]
        cores = engine.count_cores()
        with self.server.transaction(self.name) as transaction:
            cuts = self._cuts(transaction, cores)
        if not cuts:
            return [self]
        snapshot = held.enter_context(self.server.snapshot(self.name, self.sql))
        column = identifier(self.key[0]) if self.key else "ctid"
        starts = ["true", *(f"{column} >= {literal(cut)}" for cut in cuts)]
        ends = [*(f"{column} < {literal(cut)}" for cut in cuts), "true"]
        return [replace(self, snapshot=snapshot, bounds=bounds) for bounds in zip(starts, ends, strict=True)]

    def _cuts(self, transaction: Transaction, cores: int) -> list[str]:
        """Find where each part after the first starts: at a key, or at a place on disk."""
        pages = [count for (count,) in transaction.rows(_PAGES.format(oid=self.oid))]
        count = min(MOST_PARTS, count_tasks(_PAGE_ROWS * sum(pages), cores, SPLIT_EVENTS))
        if count == 1:
            return []
        if self.key:
            shares = ", ".join(str(at / count) for at in range(1, count))
            sample = f"{self.sql} TABLESAMPLE SYSTEM ({min(100, 100 * _SAMPLED_PAGES / sum(pages))})"
            cuts = f"percentile_disc(ARRAY[{shares}]) WITHIN GROUP (ORDER BY {identifier(self.key[0])})"
            found = transaction.rows(f"SELECT unnest({cuts})::text FROM {sample}")
            return list(dict.fromkeys(cut for (cut,) in found))
        [(version,)] = transaction.rows("SELECT current_setting('server_version_num')::int")
        is_direct = version >= 140000  # before that, each part would scan the whole table
        return [f"({max(pages) * at // count},0)" for at in range(1, count)] if is_direct else []

    def _value(self, column: str) -> str:
        name, kind = identifier(column), self.types[column]
        if kind.startswith(("DATE", "TIMESTAMP")):
            return f"CASE WHEN isfinite({name}) THEN {name} END"
        return {"VARCHAR": f"{name}::text", "VARCHAR[]": f"{name}::text[]"}.get(kind, name)


def find_table(url: DatabaseUrl, asked: str | None) -> PostgresTable:
    server = Server.of(url)
    with server.transaction(url.name) as transaction:
        tables = {TableName(*row[:3]): row[3:] for row in transaction.rows(_TABLES)}
        found = choose_table(list(tables), asked, url.name)
        oid, is_stored = tables[found]
        transaction.rows(f"SELECT 1 FROM {found.sql} LIMIT 0")  # the server says why, if it may not be read
        columns = transaction.rows(_COLUMNS.format(oid=oid))
    types = {name: _TYPES.get(kind, "VARCHAR") for name, kind, _ in columns}
    key = [name for _, name in sorted((at, name) for name, _, at in columns if at is not None)]
    # A key that ends in a number, times aside, counts the rows. A UUID or a name would shuffle them.
    timeless = [types[name] for name in key if not types[name].startswith(("DATE", "TIMESTAMP"))]
    counts_rows = timeless[-1:] in (["INTEGER"], ["BIGINT"])
    return PostgresTable(
        name=f"{found} in {url.name}",
        address=f"{found.schema}.{found.table} in {url.name}",
        sql=found.sql,
        types=types,
        is_ordered=counts_rows,
        server=server,
        oid=oid,
        is_stored=is_stored,
        key=key if counts_rows else (),
    )
