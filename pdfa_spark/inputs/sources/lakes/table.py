"""A lake table as a source: the live data files of its current version."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import pyarrow as pa

from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs.rows import HEAD_ROWS, Rows
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.inputs.sources.source import Scan, Source, emptiness, placed
from pdfa_spark.inputs.sources.splits import share_out


class DataFile(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def events(self) -> int: ...

    @property
    def fingerprint(self) -> str:
        """A hash of the file's identity and its deleted rows. Its content never changes."""

    def read(self, columns: Sequence[str] | None) -> Iterator[Rows]:
        """Read `columns` of the live rows. With None, read all columns, and at least the first rows."""


@dataclass(frozen=True, kw_only=True, eq=False)
class LakeSource(Source):
    is_ordered = False

    identity: str  # the table's own id, which outlasts a move
    files: Sequence[DataFile]

    def scan(self, engine: Engine, columns: Sequence[str]) -> Scan:
        sizes = [file.events for file in self.files]
        splits = share_out(list(enumerate(self.files)), sizes, engine)
        return Scan(engine.distribute(splits).flat_map(partial(_read, columns=columns)), sum(sizes))

    def narrowed(self, without: Collection[str], starts: Mapping[str, int]) -> "LakeSource":
        return replace(self, files=[file for file in self.files if file.name not in without])

    def fingerprints(self) -> dict[str, Fingerprint]:
        return {
            file.name: Fingerprint(file.name, file.fingerprint, table=self.identity) for file in self.files
        }


def first_rows(files: Sequence[DataFile], name: str, where: str | None) -> pa.Table:
    """Read the head of the table `name`, whose files have been pruned by `where`."""
    first = next(filter(len, _read(list(enumerate(files)), None)), None)
    if first is None:
        raise EmptyInput(emptiness(name, where))
    return first.table.slice(0, HEAD_ROWS)


@contextmanager
def library(extra: str, name: str) -> Iterator[None]:
    """Turn any error of the table's library into an `InputError`. Its errors share no base class."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{name} is a table in the {extra.title()} format, and its library is not installed. "
            f"Run: pip install 'pdfa-spark[{extra}]'"
        ) from error
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = (str(error) or type(error).__name__).splitlines()[0]
        raise InputError(f"Cannot read the {extra.title()} table {name}: {reason}") from error


def _read(split: list[tuple[int, DataFile]], columns: Sequence[str] | None) -> Iterator[Rows]:
    for number, file in split:
        yield from placed(file.read(columns), number)
