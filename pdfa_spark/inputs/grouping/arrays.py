"""Read rows that each hold a whole trace."""

from collections.abc import Iterator
from dataclasses import replace
from operator import add
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, is_list, mask, plain
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import hash_texts
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.carrying import Carrying, line_shifts, with_lines_of_files
from pdfa_spark.inputs.columns.attributes import read_trace_values
from pdfa_spark.inputs.columns.names import Roles, read_cases
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.columns.values import as_text, encode, numerals
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.row_choice import identified, repeated_numbers, unmarked
from pdfa_spark.inputs.rows import Place, RowCounts, Rows
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.batch import Batch, InputRows, offsets_of

# A cell that is meant as an array, though it may be broken. One like "[start] a b" is not.
_ARRAY = r"""^\[(\s*["'\]]|[^\]]*[,\s]|[-\d.]*\]$)"""


class _TraceBlock(NamedTuple):
    batch: Batch
    place: Place
    tally: RowCounts

    @property
    def nbytes(self) -> int:
        return self.batch.nbytes


def read_arrays(
    rows: Dataset[Rows], roles: Roles, reading: Reading, cutting: Cutting, carrying: Carrying | None
) -> tuple[Dataset[Batch], RowCounts, int]:
    """Read the traces. Returns them, the counts of rows and the number of events.

    A first pass counts the rows, since a trace with no case is named by its number.
    """
    parsed = rows.map(lambda rows: _block(rows, roles, reading, carrying))
    blocks, found = parsed.keep_and_fold(
        lambda block: [(block.place, block.tally, len(block.batch.codes))], add
    )
    counts = found or []
    firsts, tally = {}, RowCounts()
    for place, counted, _ in sorted(counts, key=lambda count: count[0]):
        firsts[place], tally = tally.good + 1, tally + counted

    repeated = None
    if carrying and carrying.choice:
        repeated = repeated_numbers(blocks.map(lambda block: _keys(block, firsts[block.place])), tally.good)

    shifts = line_shifts(tally.parts) if carrying and carrying.is_by_part else None

    def named(block: _TraceBlock) -> Iterator[Batch]:
        batch = block.batch
        if batch.cases is None:
            batch = replace(batch, cases=numerals(np.arange(len(batch)) + firsts[block.place]))
        if shifts is not None and (carried := batch.input_rows):
            batch = replace(
                batch, input_rows=carried._replace(table=with_lines_of_files(carried.table, shifts))
            )
        if repeated is not None:
            batch = _without(batch, repeated - firsts[block.place])
        return cutting.cut(batch, None)

    return blocks.flat_map(named), tally, sum(events for _, _, events in counts)


def _keys(block: _TraceBlock, first: int) -> Array:
    """Make a row (key, number) for each trace that has an id. The block's traces count from `first`."""
    batch = block.batch
    assert batch.input_rows is not None
    case_hashes = np.zeros(len(batch), np.uint64) if batch.cases is None else hash_texts(batch.cases)
    rows, keys = identified(batch.input_rows.table, case_hashes)
    return np.column_stack([keys, (rows + first).astype(np.uint64)])


def _without(batch: Batch, rows: Array) -> Batch:
    """Drop the marks of `batch`, and the traces at those of `rows` that lie within it."""
    assert batch.input_rows is not None
    carried = unmarked(batch.input_rows.table)
    batch = replace(batch, input_rows=None if carried is None else batch.input_rows._replace(table=carried))
    return batch.take(np.flatnonzero(~np.isin(np.arange(len(batch)), rows))).trimmed()


def _block(rows: Rows, roles: Roles, reading: Reading, carrying: Carrying | None) -> _TraceBlock:
    traces = _as_lists(plain(roles.trace[0].of(rows.table)))
    lengths = np.asarray(pc.list_value_length(traces).fill_null(0))
    privacy = Privacy(reading)
    kinds = privacy.masked_events(encode(traces.flatten()).distinct())
    cases, no_case = read_cases(rows.table, roles.case)
    batch = Batch(
        kinds.names,
        np.array(kinds.codes, np.int32),
        offsets_of(lengths),
        np.ones(len(rows), np.int64),
        cases.texts() if roles.case else None,
    )
    limits.check_lengths(lengths, batch.cases)
    limits.check_alphabet(batch.names)
    no_trace, has_hole = mask(traces.is_null()), np.zeros(len(rows), bool)
    has_hole[np.searchsorted(batch.offsets, np.flatnonzero(kinds.missing()), side="right") - 1] = True
    bad = no_case | no_trace | has_hole
    if bad.any():
        batch = batch.take(np.flatnonzero(~bad)).trimmed()
        rows = rows.without(
            bad,
            lambda row: (
                "has no case"
                if no_case[row]
                else "has no array of events (for an array of objects, use --query)"
                if no_trace[row]
                else "has a missing event"
            ),
        )
    values = {
        name: read_trace_values(rows.table[name], name, batch.lengths, privacy) for name in reading.attributes
    }
    batch = replace(batch, attributes=values)
    if carrying:
        batch = replace(batch, input_rows=InputRows(carrying.table(rows), np.arange(len(batch))))
    return _TraceBlock(batch, rows.place, rows.dropped + RowCounts(len(rows)))


def _as_lists(column: pa.Array) -> pa.Array:
    """Parse each text as a JSON array, as in a CSV cell, or else as events between spaces."""
    if is_list(column.type):
        return column
    texts = pc.utf8_trim_whitespace(as_text(column))
    is_array = mask(pc.starts_with(texts, "["))
    if is_array.any():
        is_array = mask(pc.match_substring_regex(texts, _ARRAY))
    if not is_array.any():
        return pc.utf8_split_whitespace(texts)
    from pdfa_spark.inputs.formats.json_columns import parse_arrays

    if is_array.all():
        return parse_arrays(texts)
    kinds = (parse_arrays(texts.filter(is_array)), pc.utf8_split_whitespace(texts.filter(~is_array)))
    both = pa.concat_arrays([lists.cast(pa.large_list(TEXT)) for lists in kinds])
    return both.take(np.argsort(np.argsort(~is_array, kind="stable")))
