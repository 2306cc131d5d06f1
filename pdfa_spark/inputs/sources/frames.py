"""Spark DataFrames and catalog tables."""

import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.engines.dataset import Engine, Frames
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.where import Condition, parse_where
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import CHUNK_ROWS, HEAD_ROWS, Origin, Rows
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.inputs.sources.source import Scan, Source, emptiness
from pdfa_spark.model.reading import Reading

_PLACE, _MEETS, _TOKEN = "_pdfa_place", "_pdfa_meets", "_pdfa_token"  # columns of our own
_ZONE = "spark.sql.session.timeZone"
_SMALL_ROW_BYTES = 256  # later rows may be a hundred times as large, and a batch of them still fits in memory


@dataclass(frozen=True, kw_only=True, eq=False)
class FrameSource(Source):
    is_ordered = False

    frames: Frames
    frame: DataFrame  # with `where` applied
    unfiltered: DataFrame
    where: str | None
    column_sql: Mapping[str, str]  # by the name of each column
    table: str | None  # None for a DataFrame that the caller gave

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        if not self.reshaping and self.head.select(columns).nbytes <= _SMALL_ROW_BYTES * len(self.head):
            self.frames.expect_small_rows()
        place = F.monotonically_increasing_id().alias(_PLACE)
        selected = self.frame.select(*_numbered(self.column_sql[name] for name in columns), place)
        batches = self.frames.from_frame(selected)
        return Scan(batches.transform(partial(_rows, names=list(columns), owner=self.name)), None)

    def widened(self, scope: Sequence[Condition]) -> "FrameSource":
        """Spark evaluates `--where` in its own dialect, as a further column."""
        if not self.where:
            return self
        where = _as_spark(self.where, self.column_sql)
        with _in_utc(self.unfiltered, where):
            frame = self.unfiltered.withColumn(_MEETS, F.expr(where))
        for condition in scope:
            with suppress(InputError):  # it is spelled as DuckDB does
                frame = _filtered(frame, f"({condition.sql}) OR {_MEETS}", self.column_sql)
        return replace(
            self,
            head=self.head.append_column(_MEETS, pa.repeat(True, len(self.head))),
            conditions=[*parse_where(_MEETS), *self.conditions],
            frame=frame,
            column_sql={**self.column_sql, _MEETS: _MEETS},
        )

    def fingerprints(self) -> dict[str, Fingerprint]:
        """Only a read tells the content of a table, so its fingerprint has none."""
        return {self.table: Fingerprint(self.table, "", self.where or "", self.table)} if self.table else {}


def open_frame(frame: DataFrame, frames: Frames, options: Options, table: str | None = None) -> FrameSource:
    if frame.isStreaming:
        raise InputError("A streaming DataFrame has no end. To score one, use model.score_stream.")
    name = table or "the DataFrame"
    column_sql = dict(_leaves(frame.schema, with_nested=bool(options.query)))
    # A work folder stands in for a cache that is refused.
    if _is_shuffled(frame) and not frames.work_folder():
        # The constant keeps Spark from taking the cache of an earlier call, or of the caller, for this one.
        frame = frame.withColumn(_TOKEN, F.lit(uuid.uuid4().hex))
        frames.cache(frame)
    filtered = _filtered(frame, options.where, column_sql) if options.where else frame
    head = _first_rows(frame.select(*_numbered(column_sql.values())), frames)
    if head is None:
        raise EmptyInput(emptiness(name))
    return FrameSource(
        name=name,
        head=head.rename_columns(list(column_sql)),
        reading=Reading(format=options.format),
        frames=frames,
        frame=filtered,
        unfiltered=frame,
        where=options.where,
        column_sql=column_sql,
        table=table,
    )


def _is_shuffled(frame: DataFrame) -> bool:
    """Whether even the first row of `frame` needs all of its input, as after a join or a `groupBy`."""
    if _is_connect(frame):  # the public `explain` can only print
        plan = cast(Any, frame)._explain_string()
    else:
        plan = frame._jdf.queryExecution().executedPlan().toString()
    uncached, _, _ = plan.partition("InMemoryRelation")
    return bool(re.search(r"\bExchange ", uncached))


def _is_connect(frame: DataFrame) -> bool:
    return ".connect." in type(frame).__module__


def _first_rows(frame: DataFrame, frames: Frames) -> pa.Table | None:
    """Fetch the first rows as an Arrow table. None if there are none.

    Only `take` stops at the first partitions: any other `limit` starts on them all. It gives Python objects,
    which cannot hold every value, so the rows travel as JSON and Spark parses them again.
    """
    with frames.named():
        lines = [line for (line,) in frame.select(F.to_json(F.struct("*"))).take(HEAD_ROWS)]
    if not lines:
        return None
    # Not as a literal, which would show in Spark's UI and event log.
    batch = pa.record_batch([pa.array(lines)], ["line"])
    one_task = frames.session.range(1, numPartitions=1)
    rows = one_task.mapInArrow(lambda numbers: (batch for _ in numbers), "line string")
    parsed = rows.select(F.from_json("line", frame.schema).alias("row")).select("row.*")
    return pa.Table.from_batches(frames.from_frame(parsed).gather())


def _numbered(columns: Iterable[str]) -> list[Column]:
    """Rename the columns c0, c1 and so on, since Spark trips over dots and quotes in their own names."""
    return [F.col(sql).alias(f"c{at}") for at, sql in enumerate(columns)]


def load(frames: Frames, name: str, connector: str | None = None) -> DataFrame | None:
    """Load a catalog table, or a table at a path. None if this Spark lacks the `connector`."""
    try:
        frame = frames.session.read.format(connector).load(name) if connector else frames.session.table(name)
        _ = frame.schema  # Connect looks for the table only now
    except Exception as error:  # the class differs between versions of Spark
        if connector and re.search("DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source", str(error)):
            return None
        if isinstance(error, AnalysisException | ParseException):
            raise InputError(f"Cannot read the table {name}: {_gist(error)}") from error
        raise
    return frame


def _gist(error: Exception) -> str:
    return str(error).strip().splitlines()[0].partition(" SQLSTATE")[0]


def _fields(struct: T.StructType, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], T.DataType]]:
    """List the path and the type of each column, such as user.id within a struct."""
    for field in struct.fields:
        if isinstance(field.dataType, T.StructType):
            yield from _fields(field.dataType, (*path, field.name))
        else:
            yield (*path, field.name), field.dataType


def _leaves(struct: T.StructType, with_nested: bool) -> Iterator[tuple[str, str]]:
    """List the name and the SQL of each column whose type could be used. A query can use nested ones."""
    for path, kind in _fields(struct, ()):
        item = kind.elementType if isinstance(kind, T.ArrayType) else kind
        is_usable = isinstance(item, T.AtomicType) or (with_nested and not isinstance(item, T.NullType))
        if is_usable and not re.search(r"(^|[<:,])(variant|geometry|geography)\b(?!:)", item.simpleString()):
            yield ".".join(path), ".".join(map(_quoted, path))


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _as_spark(where: str, column_sql: Mapping[str, str]) -> str:
    """Respell quoted column names. Spark would take one in double quotes for text, and match nothing."""

    def respell(found: re.Match[str]) -> str:
        name = spelled(found[1] or found[2] or "", list(column_sql))
        return column_sql[name] if name else found[0]

    return re.sub(r"""'[^']*'|"([^"]*)"|(?<![.`])`([^`]*)`(?![.`])""", respell, where)


def _filtered(frame: DataFrame, where: str, column_sql: Mapping[str, str]) -> DataFrame:
    sql = _as_spark(where, column_sql)
    try:
        with _in_utc(frame, sql):
            filtered = frame.where(sql)
            _ = filtered.schema
    except (AnalysisException, ParseException) as error:
        raise InputError(f"Cannot use --where {where}: {_gist(error)}") from error
    return filtered


@contextmanager
def _in_utc(frame: DataFrame, sql: str) -> Iterator[None]:
    """Make a condition that is resolved in this block read times as UTC, as it does for a path."""
    settings = frame.sparkSession.conf
    zone = str(settings.get(_ZONE))
    if re.fullmatch(r"(Etc/)?(UTC|GMT)|Z|\+00:00", zone):
        yield
    elif _is_connect(frame):  # Connect resolves a plan anew whenever it runs
        instants = [path[-1] for path, kind in _fields(frame.schema, ()) if kind == T.TimestampType()]
        if any(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", sql) for name in instants):
            raise InputError(
                f"--where reads times as UTC, and this Spark Connect session would read them as {zone}. "
                f"Set {_ZONE} to UTC, or filter the DataFrame yourself."
            )
        yield
    else:
        settings.set(_ZONE, "UTC")
        try:
            yield
        finally:
            settings.set(_ZONE, zone)


def _rows(batches: Iterator[pa.RecordBatch], names: list[str], owner: str) -> Iterator[Rows]:
    """Join Spark's small batches into blocks of `Rows`."""

    def joined() -> Rows:
        table = pa.Table.from_batches(held)
        partition, row = divmod(table[_PLACE][0].as_py(), 1 << 33)
        origin = Origin(f"partition {partition} of {owner}")
        return Rows.starting(table.drop_columns(_PLACE).rename_columns(names), origin, row + 1).at(
            partition, row
        )

    held: list[pa.RecordBatch] = []
    size = 0
    for batch in filter(len, batches):
        held.append(batch)
        size += batch.nbytes
        if size >= 32 * CHUNK_ROWS:
            yield joined()
            held, size = [], 0
    if held:
        yield joined()
