"""Blocks of rows as a reader gives them, and the counts of good and bad rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import EmptyInput, InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.inputs.secrets import without_secrets
from pdfa_spark.inputs.tuning import TUNING

HEAD_ROWS = TUNING.head_rows
CHUNK_ROWS = 1 << 20

Crcs = tuple[tuple[tuple[str, int, int], int], ...]  # pairs of (file, first byte, end) and their CRC
Place = tuple[int, ...]  # sorts in the order of the input


@dataclass(frozen=True)
class Origin:
    """The file or table that some rows came from, and what its rows are called in messages."""

    name: str
    unit: str = "row"
    earlier: Callable[[], int] = int  # counts the lines before this part of a file, if a message needs them

    def describe(self, number: int) -> str:
        return f"{self.unit} {self.earlier() + number} of {self.name}"


@dataclass(frozen=True)
class BadRow:
    """A row that cannot be used, and why."""

    place: Place
    number: int
    origin: Origin
    reason: str


def _earlier(*rows: BadRow | None) -> BadRow | None:
    return min(filter(None, rows), key=lambda row: (row.place, row.number), default=None)


class PartLines(NamedTuple):
    """The lines of one part of a file, as counted while it was read."""

    part: int  # its number in the input
    file: str
    unread: int  # the lines above it that no part reads, as in a file that was appended to
    lines: int


@dataclass(frozen=True)
class RowCounts:
    """What reading found in some rows. Those of all blocks add up to those of the input."""

    good: int = 0
    bad: int = 0
    first: BadRow | None = None
    caseless: int = 0  # lines that name no case, which is no fault in a raw log
    picking: int = 0  # good rows that meet `--cases-where`
    parts: tuple[PartLines, ...] = ()
    crcs: Crcs = ()
    unshaped: int = 0  # rows that lack a value, and of which `--query` makes no row
    first_unshaped: BadRow | None = None

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(
            self.good + other.good,
            self.bad + other.bad,
            _earlier(self.first, other.first),
            self.caseless + other.caseless,
            self.picking + other.picking,
            self.parts + other.parts,
            self.crcs + other.crcs,
            self.unshaped + other.unshaped,
            _earlier(self.first_unshaped, other.first_unshaped),
        )

    @property
    def total(self) -> int:
        return self.good + self.bad + self.caseless

    def warn_of_unshaped(self) -> None:
        if row := self.first_unshaped:
            warn(
                "--query makes nothing of %s. The first: %s %s.",
                f"{self.unshaped:,} {row.origin.unit}{'s' * (self.unshaped > 1)}",
                row.origin.describe(row.number),
                row.reason,
            )

    def check(self, skip_bad_rows: bool, when_empty: str) -> None:
        """Refuse an input with bad rows, unless they may be skipped, and an empty one if `when_empty`."""
        if self.first and not (skip_bad_rows and self.good):
            fault, unit = self.first, self.first.origin.unit
            count = f"1 {unit}" if self.bad == 1 else f"{self.bad:,} {unit}s"
            example = f"{fault.origin.describe(fault.number)} {fault.reason}"
            advice = f"Fix the input, or leave such {unit}s out with --skip-bad-rows."
            if not self.good:
                advice = f"No {unit} can be used: check the input and its options."
            raise InputError(
                f"{count} cannot be used{':' if self.bad == 1 else '. The first:'} {example}. {advice}"
            )
        if not self.good and when_empty:
            no_case = f"No line has a case ({self.caseless:,} were read). Check --case and --event."
            raise EmptyInput(no_case if self.caseless else when_empty)


@dataclass(frozen=True)
class Rows:
    """A block of rows of the input, with where each came from and the counts of those that were dropped."""

    table: pa.Table
    origin: Origin
    numbers: range | Array  # of each row in its origin, from 1
    place: Place = ()
    dropped: RowCounts = field(default_factory=RowCounts)

    @staticmethod
    def starting(table: pa.Table, origin: Origin, first: int = 1) -> "Rows":
        return Rows(table, origin, range(first, first + len(table)))

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def nbytes(self) -> int:
        return int(self.table.nbytes + getattr(self.numbers, "nbytes", 0))

    def at(self, *place: int) -> "Rows":
        first = self.dropped.first and replace(self.dropped.first, place=place)
        return replace(self, place=place, dropped=replace(self.dropped, first=first))

    def only(self, wanted: Array) -> "Rows":
        if wanted.all():
            return self
        numbers = self.numbers
        kept = np.flatnonzero(wanted) + numbers.start if isinstance(numbers, range) else numbers[wanted]
        return replace(self, table=self.table.filter(wanted), numbers=kept)

    def without(self, bad: Array, reason: Callable[[int], str]) -> "Rows":
        """Drop the rows marked `bad`, and count them. `reason` says what is wrong with a row."""
        if not bad.any():
            return self
        row = int(bad.argmax())
        fault = BadRow(self.place, int(self.numbers[row]), self.origin, reason(row))
        return replace(self.only(~bad), dropped=self.dropped + RowCounts(0, int(bad.sum()), fault))


def quoted(value: object) -> str:
    """Quote a value of the input for a message: shortened, and with secrets masked."""
    text: str = without_secrets(pa.array([str(value).encode(errors="replace")], pa.string()))[0].as_py()
    text = text if text.isprintable() else text.encode("unicode_escape").decode()
    return f'"{text}"' if len(text) <= 120 else f'"{text[:120]}..."'
