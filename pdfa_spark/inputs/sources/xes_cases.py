"""Name the traces of XES files across parts, and give a time to those that have none.

Parts of a file are read apart, so one pass over their results settles both.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.formats.xes import EARLIER_TIME, TIME, TraceRows
from pdfa_spark.inputs.formats.xes_traces import CASE
from pdfa_spark.inputs.rows import Place, Rows


class _BlockSummary(NamedTuple):
    """What one block of rows tells the blocks after it."""

    place: Place
    file: str
    names: pa.Array
    last_time: str | None


def with_traces_settled(rows: Dataset[Rows]) -> Dataset[Rows]:
    """Keep the rows, and rename traces: one with no name is FILE#NUMBER, and a repeated name NAME#2."""
    rows, summaries = rows.keep_and_fold(lambda block: list(_summarise(block)), add)
    blocks = sorted(summaries or [], key=lambda block: block.place)
    new_names, earlier_times = _new_names(blocks), dict(_earlier_times(blocks))

    def settle(block: Rows) -> Rows:
        if not isinstance(block, TraceRows):
            return block
        columns = {name: block.table[name] for name in block.table.column_names}
        if (case := spelled(CASE, [*columns])) and block.place in new_names:
            columns[case] = new_names[block.place].take(np.repeat(np.arange(len(block.names)), block.lengths))
        if (time := spelled(TIME, [*columns])) and (earlier := earlier_times.get(block.place)):
            is_missing = pc.equal(columns[time], EARLIER_TIME)
            columns[time] = pc.if_else(is_missing, pa.scalar(earlier, TEXT), columns[time])
        return Rows(pa.table(columns), block.origin, block.numbers, block.place, block.dropped)

    return rows.map(settle)


def _summarise(block: Rows) -> Iterator[_BlockSummary]:
    if isinstance(block, TraceRows):
        time = spelled(TIME, block.table.column_names)
        last_time = block.table[time][-1].as_py() if time and len(block) else None
        yield _BlockSummary(block.place, block.origin.name, block.names, last_time)


def _earlier_times(blocks: list[_BlockSummary]) -> Iterator[tuple[Place, str | None]]:
    """For each block, find the last time before it in its file."""
    last_times: dict[str, str] = {}
    for block in blocks:
        yield block.place, last_times.get(block.file)
        if block.last_time not in (None, EARLIER_TIME):
            last_times[block.file] = block.last_time


def _new_names(blocks: list[_BlockSummary]) -> dict[Place, pa.Array]:
    """Compute the names of each block's traces. The result is empty if all names are distinct already."""
    given = pa.chunked_array([block.names for block in blocks], TEXT)
    if pc.count_distinct(given).as_py() == len(given):
        return {}
    written = set(given.to_pylist())
    numbers_in_file: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    repeats: dict[str, Iterator[int]] = {}

    def own_name(name: str | None, file: str) -> str:
        number_in_file = next(numbers_in_file[file])
        name = f"{file}#{number_in_file}" if name is None else name
        if name in repeats:
            return next(new for number in repeats[name] if (new := f"{name}#{number}") not in written)
        repeats[name] = count(2)
        return name

    return {
        block.place: pa.array([own_name(name, block.file) for name in block.names.to_pylist()], TEXT)
        for block in blocks
    }
