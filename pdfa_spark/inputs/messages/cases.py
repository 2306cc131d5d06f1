"""Find the cases that lines of text name. A line may name none, or several."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import may_hold, plain
from pdfa_spark.inputs.columns.names import Field, Roles, read_cases, with_one_group
from pdfa_spark.inputs.columns.shapes import Shapes, first_values
from pdfa_spark.inputs.columns.values import Coded, as_text, encode
from pdfa_spark.inputs.format_1 import later_rules
from pdfa_spark.inputs.rows import RowCounts, Rows
from pdfa_spark.model.reading import Reading

_MARK = "\x1e"  # set on both sides of each match


def may_lack_case(roles: Roles, reading: Reading) -> bool:
    """Whether a row with no case is ordinary, as in a raw log, and not a sign of damage."""
    return any(field.pattern or reading.format == "log" for field in roles.case)


def may_lack_event(roles: Roles) -> bool:
    """Whether a row with no event is ordinary: a pattern picks the events, and passes over other lines."""
    return any(field.pattern for field in (*roles.event, *roles.message))


def without_other_lines(rows: Rows, is_other: np.ndarray) -> Rows:
    """Drop the lines in which no event was found. They count as caseless."""
    caseless = len(np.unique(np.asarray(rows.numbers)[is_other]))  # a line has a row for each of its cases
    return replace(rows.only(~is_other), dropped=rows.dropped + RowCounts(caseless=caseless))


def row_for_each_case(rows: Rows, roles: Roles, reading: Reading) -> tuple[Rows, Coded]:
    """Repeat each row for each case that it names, and return the cases too. Others count as caseless."""
    if len(roles.case) == 1 and roles.case[0].pattern and later_rules(reading).every_case:
        owners, cases = _all_matches(rows.table, roles.case[0])
    else:
        cases, is_missing = read_cases(rows.table, roles.case)
        owners, cases = np.flatnonzero(~is_missing), cases.only(~is_missing)
    caseless = len(rows) - int(np.count_nonzero(np.diff(owners, prepend=-1)))
    if caseless or len(owners) > len(rows):
        numbers = rows.numbers
        numbers = owners + numbers.start if isinstance(numbers, range) else numbers[owners]
        tally = rows.dropped + RowCounts(caseless=caseless)
        rows = replace(rows, table=rows.table.take(owners), numbers=numbers, dropped=tally)
    return rows, cases


def _all_matches(table: pa.Table, field: Field) -> tuple[np.ndarray, Coded]:
    """Find every match of the field's pattern. Returns the row and the value of each, without repeats."""
    texts = as_text(plain(table[field.column]))
    if may_hold(texts, _MARK):
        texts = pc.replace_substring(texts, _MARK, " ")
    pattern = with_one_group(str(field.pattern), field.role)
    shapes, is_whole_match = Shapes(texts, pattern), pattern == f"(?P<value>{field.pattern})"
    if shapes.repeat:  # most texts have one match, which their shape tells
        counts = shapes.count(pattern)
        single, several = np.flatnonzero(counts == 1), np.flatnonzero(counts > 1)
        owners, values = _marked_matches(texts.take(several), pattern, is_whole_match)
        owners = np.append(single, several[owners])
        order = np.argsort(owners, kind="stable")
        values = pa.concat_arrays([first_values(shapes, pattern).take(single), values])
        owners, values = owners[order], values.take(order)
    else:
        owners, values = _marked_matches(texts, pattern, is_whole_match)
    cases = encode(values)
    _, firsts = np.unique(owners * len(cases.names) + cases.codes, return_index=True)
    is_kept = np.zeros(len(owners), bool)
    is_kept[firsts] = True
    is_kept &= ~cases.missing()
    return owners[is_kept], cases.only(is_kept)


def _marked_matches(texts: pa.Array, pattern: str, is_whole_match: bool) -> tuple[np.ndarray, pa.Array]:
    """Find the row and the value of every match. RE2 finds a whole match much faster than a group."""
    marked = pc.replace_substring_regex(texts, pattern, _MARK + (r"\0" if is_whole_match else r"\1") + _MARK)
    pieces = pc.split_pattern(marked, _MARK)
    owners = np.asarray(pc.list_parent_indices(pieces))
    is_match = (np.arange(len(owners)) - np.asarray(pieces.offsets)[owners]) % 2 == 1
    return owners[is_match], pieces.flatten().filter(is_match)
