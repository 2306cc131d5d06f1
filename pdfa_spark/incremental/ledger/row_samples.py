"""Sample the rows of each file as it is read, and look for the rows that were sampled from earlier files.

The sketch of an input would miss one small file that a compaction brings back, and it needs dates. So rows
are sampled from each file of a table, and from each file that is read under a filter.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import is_list, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts, mixed
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.incremental.ledger.entry import FileRecord
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.columns.where import Condition, columns_of
from pdfa_spark.inputs.lasting import PERIOD
from pdfa_spark.inputs.read import Input, RowTap
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.sources.fingerprints import Fingerprint
from pdfa_spark.traces.batch import offsets_of

Columns = tuple[str, ...]


class _BlockHashes(NamedTuple):
    origin: str
    sampled: list[int]  # the hashes of a sample of the block's rows
    found: list[int]  # the hashes from earlier runs that occur in the block


class RowSampler:
    """Give its `tap` to `read_log`, and ask for the `result` once the log has been read."""

    def __init__(self, new: Input, files: Mapping[str, Fingerprint], earlier: Iterable[FileRecord]) -> None:
        names, partitions = new.source.head.column_names, {each.partition for each in files.values()} or {()}
        self._earlier = [
            old
            for old in earlier
            if old.row_hashes
            and all(spelled(name, names) for name in old.columns)
            and any(map(old.may_lie_in, partitions))
        ]
        sought = defaultdict[Columns, list[int]](list)
        for old in self._earlier:
            sought[old.columns] += old.row_hashes
        is_sampled = any(each.table or each.filter for each in files.values())
        self.files, self._conditions = files, new.plan.choice.cases_where
        self._columns = _identifying_columns(new) if is_sampled else ()
        self._sought = {names: pa.array(hashes, pa.uint64()) for names, hashes in sought.items()}
        self._blocks: Callable[[], list[_BlockHashes] | None] = list

    @property
    def tap(self) -> RowTap:
        wanted = [name for names in (self._columns, *self._sought) for name in names]
        return RowTap(wanted, self._through) if wanted else RowTap()

    def result(self, checksums: Mapping[str, str]) -> tuple[tuple[FileRecord, ...], dict[FileRecord, int]]:
        """The records of the new files, and how many sampled rows of each earlier file they hold."""
        files, sampled, found = self.files, defaultdict[str, list[int]](list), set[int]()
        for block in self._blocks() or ():
            # A catalog table is one source, though its blocks name their partitions.
            sampled[block.origin if len(files) > 1 else next(iter(files), "")] += block.sampled
            found.update(block.found)
        records = tuple(
            FileRecord(
                **vars(replace(each, checksum=checksums.get(name, ""))),
                columns=self._columns,
                row_hashes=tuple(sampled[name]),
            )
            for name, each in files.items()
        )
        return records, {old: len(found.intersection(old.row_hashes)) for old in self._earlier}

    def _through(self, rows: Dataset[Rows]) -> Dataset[Rows]:
        hashes = partial(_hash_block, self._conditions, self._columns, self._sought)
        rows, self._blocks = rows.fold_aside(hashes, add)
        return rows


def _identifying_columns(new: Input) -> Columns:
    """The columns to hash. Cases and steps may start again each day, so those that tell the day count too."""
    source, plan = new.source, new.plan
    periods = [*filter(PERIOD.search, source.head.column_names), *source.partition_columns]
    used = [*plan.roles.columns, *columns_of(plan.conditions)]
    return tuple(dict.fromkeys(used if source.is_ordered else used + periods))


def _hash_block(
    conditions: Sequence[Condition], columns: Columns, sought: dict[Columns, pa.Array], rows: Rows
) -> list[_BlockHashes]:
    for condition in conditions:
        rows = rows.only(condition.holds(rows.table))
    found = []
    for names, earlier_hashes in sought.items():
        hashes = pa.array(_row_hashes(rows.table, names))
        found += hashes.filter(pc.is_in(hashes, earlier_hashes)).unique().to_pylist()
    return [_BlockHashes(rows.origin.name, _sampled_hashes(rows.table, columns) if columns else [], found)]


def _sampled_hashes(table: pa.Table, columns: Sequence[str]) -> list[int]:
    size = min(len(table), TUNING.sampled_rows)
    evenly_spread = np.linspace(0, len(table) - 1, size).astype(np.int64)
    sample = pa.concat_tables([table.slice(0, 0), *(table.slice(row, 1) for row in evenly_spread)])
    return _row_hashes(sample, columns).tolist()


def _row_hashes(table: pa.Table, columns: Sequence[str]) -> Array:
    hashes = np.zeros(len(table), np.uint64)
    for name in columns if len(table) else ():
        hashes = mixed(hashes, 1) + _value_hashes(whole(table[name]))
    return hashes


def _value_hashes(values: pa.Array) -> Array:
    if is_list(values.type):
        sums = np.append(np.uint64(0), np.cumsum(_value_hashes(values.flatten())))
        return np.diff(sums[offsets_of(np.asarray(pc.list_value_length(values).fill_null(0)))])
    if pa.types.is_nested(values.type):
        return np.zeros(len(values), np.uint64)
    if pa.types.is_timestamp(values.type):
        micros = values.cast(pa.timestamp("us", values.type.tz), safe=False).cast(pa.int64())
        return np.asarray(micros.fill_null(0)).view(np.uint64)
    names, codes = encode(values)
    return hash_texts(names.fill_null(""))[codes]
