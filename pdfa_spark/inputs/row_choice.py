"""`--cases-where` and `--distinct`, which judge a row by other rows.

Each row is marked as it is read. The marks travel with it, and take effect once its case is in one place.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import mask
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts, mixed, numbered
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.columns.names import Field, missing_column, read_cases, spelled
from pdfa_spark.inputs.columns.times import Times
from pdfa_spark.inputs.columns.where import Condition, columns_of, parse_where
from pdfa_spark.inputs.keyed import together
from pdfa_spark.inputs.options import Options
from pdfa_spark.model.reading import TURNED_OFF, Reading

_PICKS, _ID = "picks its case", "id"
_NO_ID = 0


@dataclass(frozen=True)
class RowChoice:
    cases_where: tuple[Condition, ...] = ()  # a case is read if one of its rows meets them all
    distinct: tuple[str, ...] = ()  # the columns that identify a row within its case

    def __bool__(self) -> bool:
        return bool(self.cases_where or self.distinct)

    @property
    def columns(self) -> list[str]:
        return [*columns_of(self.cases_where), *self.distinct]

    def marks(self, table: pa.Table) -> dict[str, Array]:
        """Compute the columns that mark the rows of `table`."""
        marks = {}
        if self.cases_where:
            marks[_PICKS] = np.logical_and.reduce([each.holds(table) for each in self.cases_where])
        if self.distinct:
            ids, is_missing = read_cases(table, [Field(name) for name in self.distinct])
            marks[_ID] = np.where(is_missing, np.uint64(_NO_ID), hash_texts(ids.names)[ids.codes])
        return marks

    def wanted(self, carried: pa.Table, case_of_row: Array, times: Times | None) -> Array:
        """Decide which rows of some whole cases stay. Of the copies of a row, the earliest does."""
        wanted = np.ones(len(carried), bool)
        if self.cases_where:
            picking_rows = np.bincount(case_of_row, carried[_PICKS].to_numpy())
            wanted = picking_rows[case_of_row] > 0
        if self.distinct:
            rows, keys = identified(carried, mixed(case_of_row, 0))
            ranks = [part[rows] for part in (times or ())[:2] if part is not None]
            wanted[rows[_later_copies(keys, *ranks)]] = False
        return wanted


def choose_rows(head: pa.Table, owner: str, options: Options, remembered: Reading) -> RowChoice:
    """Parse `--cases-where` and `--distinct`. A model's `--distinct` holds if `head` has its columns."""
    names = head.column_names
    conditions = parse_where(options.cases_where, "--cases-where")
    asked = options.distinct
    distinct = remembered.distinct if all(spelled(name, names) for name in remembered.distinct) else ()
    if asked:
        distinct = (asked,) if asked in names else tuple(asked.split(","))
    if distinct == TURNED_OFF:
        distinct = ()
    for option, columns in (("--cases-where", columns_of(conditions)), ("--distinct", distinct)):
        for name in columns:
            if not spelled(name, names):
                raise missing_column(owner, f'column "{name}"', names, f"Name one of them in {option}.")
    return RowChoice(tuple(conditions), distinct)


def count_picking(carried: pa.Table | None) -> int:
    """Count the rows that are marked as meeting `--cases-where`."""
    return int(mask(carried[_PICKS]).sum()) if carried and _PICKS in carried.column_names else 0


def unmarked(carried: pa.Table) -> pa.Table | None:
    """Drop the marks from the carried columns. None if no other column is left."""
    others = [name for name in carried.column_names if name not in (_PICKS, _ID)]
    return carried.select(others) if others else None


def identified(carried: pa.Table, case_hashes: Array) -> tuple[Array, Array]:
    """Find the rows that have an id. Returns them, with a hash of the case and the id of each."""
    ids = carried[_ID].to_numpy()
    rows = np.flatnonzero(ids != _NO_ID)
    return rows, mixed(ids[rows] + case_hashes[rows], 1)


def repeated_numbers(keys_and_numbers: Dataset[Array], size: int) -> Array:
    """Among the rows (key, number) of a dataset, find the numbers that are not the least of their key."""
    found = together(keys_and_numbers, size).map(lambda rows: rows[_later_copies(*rows.T), 1]).gather()
    return np.concatenate([np.zeros(0, np.uint64), *found]).astype(np.int64)


def _later_copies(keys: Array, *ranks: Array) -> Array:
    """Find the positions of repeated keys. The first copy, by `ranks` and then by position, is left out."""
    _, groups = numbered(keys)
    copies = np.flatnonzero(np.bincount(groups)[groups] > 1)
    copies = copies[np.lexsort([values[copies] for values in (*reversed(ranks), groups)])]
    return copies[1:][np.diff(groups[copies]) == 0]
