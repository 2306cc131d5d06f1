"""A table of any database as a source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.progress import logger
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.syntax import identifier, literal
from pdfa_spark.inputs.columns.values import flattened
from pdfa_spark.inputs.columns.where import Comparison, Condition, parse_where
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Origin, Rows
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.inputs.sources.source import Scan, Source, emptiness, placed


class TableName(NamedTuple):
    """As the database's own catalog spells it."""

    schema: str
    table: str
    is_visible: bool = True  # whether the database finds it without its schema

    @property
    def sql(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.table)}"

    def __str__(self) -> str:
        return self.table if self.is_visible else f"{self.schema}.{self.table}"


@dataclass(frozen=True, kw_only=True)
class Table(ABC):
    """What each kind of database offers. It holds no connection, so that it can travel to an executor."""

    name: str  # for messages
    address: str  # the same under any spelling of the database and the table
    sql: str  # its quoted name
    types: Mapping[str, str]  # of each column, as DuckDB would name the type of its values
    is_ordered: bool  # whether its rows come in an order that the user gave them

    @abstractmethod
    def read(
        self, columns: Sequence[str], filters: Sequence[str], limit: int | None = None
    ) -> Iterator[pa.Table]:
        """Stream the rows that meet all `filters`, in one order, as they were at one moment."""

    def split(self, engine: Engine, held: ExitStack) -> Sequence["Table"]:
        """Divide the table into runs of rows, in order. They can be read while `held` is open."""
        return [self]

    def filter(self, column: str, comparison: Comparison, read_as: str | None) -> str | None:
        """Write a filter that drops no row that meets `comparison`, if there is one.

        `read_as` is the type that text is converted to before it is compared.
        """
        kind = self.types[column]
        if kind == "VARCHAR" and not read_as:
            return compared(self.as_text(column, comparison.operator), comparison, kind)
        is_exact = kind in ("INTEGER", "BIGINT", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE")
        return compared(identifier(column), comparison, kind) if is_exact else None

    def as_text(self, column: str, operator: str) -> str:
        """Write `column` so that `operator` compares its bytes."""
        return f'CAST({identifier(column)} AS TEXT) COLLATE "binary"'


def compared(column: str, comparison: Comparison, kind: str) -> str | None:
    """Write `comparison` of the SQL value `column`. None unless its constants fit the type `kind`."""
    if (values := comparison.values(kind)) is None:
        return None
    constants = ", ".join(literal(value) if isinstance(value, str) else str(value) for value in values)
    return f"{column} {comparison.operator} ({constants})"


def statement(
    values: Sequence[str],
    table: str,
    filters: Sequence[str],
    order: Sequence[str] = (),
    limit: int | None = None,
) -> str:
    clauses = {"WHERE": " AND ".join(filters), "ORDER BY": ", ".join(order), "LIMIT": limit}
    rest = "".join(f" {keyword} {clause}" for keyword, clause in clauses.items() if clause)
    return f"SELECT {', '.join(values)} FROM {table}{rest}"


def choose_table(tables: Sequence[TableName], asked: str | None, database: str) -> TableName:
    """Find the table that `--table` names. The user's text is only compared, and never becomes SQL."""
    if asked is None and len(tables) == 1:
        return tables[0]
    for fold in (str, str.casefold):
        found = [each for each in tables if fold(asked or "") in map(fold, _spellings(each))]
        if len(found) == 1:
            return found[0]
    names = sorted(map(str, tables))
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "") or "none"
    problem = f'{database} has no table "{asked}"' if asked else f"Which table of {database} holds the log?"
    raise InputError(
        f"{problem}{'.' * bool(asked)} Its tables and views are: {listed}. Name one with --table."
    )


def _spellings(name: TableName) -> list[str]:
    alone = [name.table, identifier(name.table)]
    return [
        *(f"{schema}.{each}" for schema in (name.schema, identifier(name.schema)) for each in alone),
        *alone * name.is_visible,
    ]


@dataclass(frozen=True, kw_only=True, eq=False)
class TableSource(Source):
    is_ordered = False

    table: Table
    early: Sequence[Condition] = ()  # the database may drop the rows that fail these
    held: ExitStack = field(default_factory=ExitStack)

    def read(self, engine: Engine, columns: Sequence[str], conditions: Sequence[Condition]) -> Scan:
        """Every condition is applied to the rows that come, so the database may send too many."""
        return Source.read(replace(self, early=[*self.early, *conditions]), engine, columns, conditions)

    def widened(self, scope: Sequence[Condition]) -> "TableSource":
        return replace(self, early=scope)

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        stored = [
            own for own in self.table.types if any(f"{name}.".startswith(f"{own}.") for name in columns)
        ]
        filters, parts = self.filters(), self.table.split(engine, self.held)
        if self.early and not filters:
            logger.info("The database sends all rows, since --where has no condition that it can apply.")
        read = partial(_read, columns=stored, filters=filters, is_whole=len(parts) == 1)
        return Scan(engine.distribute(list(enumerate(parts))).flat_map(read), None)

    def filters(self) -> list[str]:
        """Write those of the `early` conditions that the database can apply."""
        found = []
        for condition in self.early:
            for each in condition.comparisons:
                column = spelled(each.column, self.head.column_names) or ""
                is_unchanged = not self.reshaping or self.reshaping.names.passes_on(column)
                if column in self.table.types and is_unchanged:
                    found.append(self.table.filter(column, each, condition.types.get(each.column)))
        return [sql for sql in found if sql]

    def fingerprints(self) -> dict[str, Fingerprint]:
        """Only a read tells the content of a table, so its fingerprint has none."""
        return {self.name: Fingerprint(self.table.address, "", table=self.table.address)}

    def close(self) -> None:
        self.held.close()


class OrderedTableSource(TableSource):
    is_ordered = True


def open_table(table: Table, options: Options) -> TableSource:
    first = [block for block in table.read(list(table.types), (), HEAD_ROWS) if len(block)]
    if not first:
        raise EmptyInput(emptiness(table.name))
    kind = OrderedTableSource if table.is_ordered else TableSource
    head = flattened(pa.concat_tables(first))
    return kind(name=table.name, head=head, conditions=parse_where(options.where), table=table)


def _read(
    part: tuple[int, Table], columns: Sequence[str], filters: Sequence[str], is_whole: bool
) -> Iterator[Rows]:
    number, table = part
    origin = Origin(table.name if is_whole else f"part {number + 1} of {table.name}")

    def blocks() -> Iterator[Rows]:
        row = 1
        for block in table.read(columns, filters):
            yield Rows.starting(flattened(block), origin, row)
            row += len(block)

    return placed(blocks(), number)
