"""What every kind of input offers: a look at its first rows, and then all of them on an engine."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import pyarrow as pa

from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.inputs.columns.names import missing_column, spelled
from pdfa_spark.inputs.columns.where import Condition, columns_of
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.model.reading import Reading

if TYPE_CHECKING:
    from pdfa_spark.inputs.query.reshaping import Reshaping


class Scan(NamedTuple):
    """The rows of a source. Each pass over them reads the source, unless they are kept."""

    rows: Dataset[Rows]
    size: int | None  # roughly how many events; None if only a read can tell
    is_kept: bool = False
    counts_lines: bool = False  # whether rows are numbered within parts of files, which report their lines
    has_crcs: bool = False  # whether parts of files report the CRCs of their bytes

    def kept(self) -> "Scan":
        """Keep the rows on the engine, for a caller that needs several passes. The size is then known."""
        if self.is_kept:
            return self
        rows, count = self.rows.keep_and_fold(len, add)
        size = self.size or count or 0
        return self._replace(rows=rows, size=size, is_kept=True)


@dataclass(frozen=True, kw_only=True, eq=False)
class Source(ABC):
    """An input that has been opened. Each kind has an `open_` function, which reads the first rows."""

    is_ordered: ClassVar[bool] = True  # whether its rows have an order of their own
    has_files: ClassVar[bool] = False  # whether the origin of its rows is a file that the user named

    name: str
    head: pa.Table  # the first rows, with every column
    head_name: str = ""  # of the file that the head is from
    conditions: Sequence[Condition] = ()  # what is left of `--where` once the source has done its part
    reading: Reading = Reading()  # its format, for a model to remember
    partition_columns: Sequence[str] = ()
    reshaping: "Reshaping | None" = (
        None  # `--query`. The head is after it, and `scan` gives the rows before it.
    )

    @property
    def owner(self) -> str:
        """What has the columns of `head`, as the subject of a message."""
        return f"{self.name}, after --query," if self.reshaping else self.name

    @abstractmethod
    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        """Read all rows, lazily. They have at least `columns`, in any spelling."""

    def numbering_lines(self) -> "Source":
        """Return a source that counts the lines of each part of a file as it reads them."""
        return self

    def with_crcs(self, names: Collection[str]) -> "Source":
        """Return a source that computes the CRCs of the files in `names` as it reads them."""
        return self

    def widened(self, scope: Sequence[Condition]) -> "Source":
        """Return a source that drops no row that meets `scope`. Its `conditions` do the rest of `--where`."""
        return self

    def last_head(self) -> pa.Table | None:
        """Fetch the first rows of the last file, if there are several. It may have further columns."""
        return None

    def fingerprints(self) -> dict[str, Fingerprint]:
        """Identify each file or table, by the name that its rows give as their origin."""
        return {}

    def file(self, name: str) -> File | None:
        """Return the file called `name`, if it is one that can grow."""
        return None

    def next_line(self, name: str, size: int) -> int | None:
        """Find the first line that starts after `size` bytes of a file. None if only blank lines follow."""
        raise NotImplementedError(f"{self.name} is read as a whole")

    def narrowed(self, without: Collection[str], starts: Mapping[str, int]) -> "Source":
        """Leave out the files in `without`, and read those in `starts` from that byte. The head stays."""
        raise NotImplementedError(f"{self.name} is read as a whole")

    def read(self, engine: Engine, columns: Sequence[str], conditions: Sequence[Condition]) -> Scan:
        """Read the rows that meet `conditions`, lazily, with `columns` spelled as they are given."""
        names = self.head.column_names
        for name in columns_of(conditions):
            if not spelled(name, names):
                advice = "In --where, text goes in single quotes and an unusual name in double quotes."
                raise missing_column(self.owner, f'column "{name}"', names, advice)
        wanted = list(dict.fromkeys([*columns, *columns_of(conditions)]))
        own = list(dict.fromkeys(str(spelled(name, names)) for name in wanted))
        scan, reshaping = self.scan(engine, self.stored_columns(own)), self.reshaping

        def select(rows: Rows) -> Rows:
            rows = reshaping.apply(rows, own) if reshaping else rows
            return meeting(replace(rows, table=respelled(rows.table, wanted, rows.origin.name)), conditions)

        size = scan.size and round(scan.size * reshaping.growth) if reshaping else scan.size
        return scan._replace(rows=scan.rows.map(select), size=size)

    def stored_columns(self, columns: Sequence[str]) -> Sequence[str]:
        """List the columns of the input that `columns` are made from."""
        if not self.reshaping:
            return columns
        return [*self.reshaping.columns, *(name for name in columns if name not in self.reshaping.results)]

    def close(self) -> None:  # noqa: B027
        """Let go of whatever it holds open."""


def meeting(rows: Rows, conditions: Sequence[Condition]) -> Rows:
    """Filter `rows` by each condition in turn, so that one can guard the next."""
    for condition in conditions:
        rows = rows.only(condition.holds(rows.table))
    return rows


def respelled(table: pa.Table, columns: Sequence[str], owner: str) -> pa.Table:
    """Select `columns` of `table` in any spelling, and name them as they are given."""
    found = {name: spelled(name, table.column_names) for name in columns}
    for name in (name for name in columns if found[name] is None):
        raise missing_column(owner, f'column "{name}"', table.column_names, "Every input must have it.")
    if not columns:
        return table
    return pa.table({name: table[found[name]] for name in columns})


def emptiness(name: str, where: str | None = None) -> str:
    """Word the error for an input that gives no rows."""
    return f"No row of {name} meets --where {where}." if where else f"{name} is empty: it holds no events."


def placed(blocks: Iterator[Rows], *place: int) -> Iterator[Rows]:
    """Give each block its place in the order of the input: `place`, and then its own number."""
    return (rows.at(*place, number) for number, rows in enumerate(blocks))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
