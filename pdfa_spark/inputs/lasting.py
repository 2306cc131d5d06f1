"""Decide which conditions of `--where` a model keeps: those that pick events within cases.

A condition that picks a period or whole cases would hide later data. Its columns often tell which it does.
If they do not, the rows tell: it picks events if it leaves some case with only part of its rows.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import is_text, mask, plain
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.hashing import hash_texts, numbered
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.inputs.columns.names import Field, Roles, read_cases, spelled
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.columns.where import Condition, columns_of, parse_where
from pdfa_spark.inputs.keyed import together
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.sources.source import Scan, Source, meeting, respelled

PERIOD = re.compile(r"(^|[\W_])(date|day|dt|ds|hour|week|month|year|time|timestamp|ts)$", re.IGNORECASE)
_DATE = re.compile(r"'\d{4}-\d\d(-\d\d([ T]\d[^']*)?|-?%)?'")


@dataclass(frozen=True)
class Lasting:
    """The conditions for a model to apply to later inputs, as far as the first rows tell."""

    conditions: Sequence[Condition] = ()  # with the doubtful ones
    doubtful: Sequence[Condition] = ()  # each lasts only if it splits a case
    scope: Sequence[Condition] = ()  # they pick a period or case ids, and only their rows are evidence
    case: Sequence[Field] = ()

    @property
    def columns(self) -> list[str]:
        """The columns that the evidence is taken from."""
        return [*_columns(self.case), *columns_of([*self.scope, *self.doubtful])]


def lasting_conditions(source: Source, roles: Roles, where: str | None, kept_before: str | None) -> Lasting:
    """Sort the conditions of `where` by their columns and by the first rows of `source`."""
    try:
        conditions = [] if roles.trace else parse_where(where)
    except InputError:  # Spark has syntax that DuckDB lacks
        return Lasting()
    names, event_columns = source.head.column_names, _columns((*roles.event, *roles.message))
    conditions = [each for each in conditions if all(spelled(name, names) for name in each.columns)]
    scope = [each for each in conditions if _picks_a_period_or_ids(each, source, roles)]
    others = [each for each in conditions if each.columns and each not in scope]
    earlier = parse_where(kept_before)
    doubtful = [each for each in others if each not in earlier and not _names_any(each, event_columns)]
    lasting = Lasting(others, doubtful, scope, roles.case)
    if not doubtful:
        return lasting
    # More rows can add a finding, and never take one back.
    findings = _head_findings(source, lasting)
    is_clear = all(fails or splits and is_of_events for splits, is_of_events, fails in findings)
    return Lasting(_decided(lasting, findings)) if is_clear else lasting


class _Filtered(NamedTuple):
    rows: Rows  # those that meet `--where`
    counts: Array  # by case, of the rows before the filter

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.counts.nbytes


def read_and_decide(
    source: Source, engine: Engine, columns: Sequence[str], lasting: Lasting
) -> tuple[Scan, list[Condition]]:
    """Read the rows that meet `--where`, and decide on the doubtful conditions in the same read."""
    wider = source.widened(lasting.scope)
    scan = wider.read(engine, [*columns, *lasting.columns, *columns_of(wider.conditions)], ())
    filtering = scan.rows.map(partial(_filtered, conditions=wider.conditions, lasting=lasting))
    filtered, sizes = filtering.keep_and_fold(
        lambda block: np.array([len(block.rows), len(block.counts)]), add
    )
    row_count, case_count = (0, 0) if sizes is None else sizes.tolist()
    found = together(filtered.map(attrgetter("counts")), case_count).map(_findings).gather()
    findings = np.logical_or.reduce([_head_findings(source, lasting), *found])
    rows = filtered.map(attrgetter("rows"))
    return scan._replace(rows=rows, size=scan.size or row_count, is_kept=True), _decided(lasting, findings)


def _filtered(rows: Rows, conditions: Sequence[Condition], lasting: Lasting) -> _Filtered:
    return _Filtered(meeting(rows, conditions), _count_by_case(rows.table, lasting))


def _decided(lasting: Lasting, findings: Array) -> list[Condition]:
    """Drop the doubtful conditions that split no case, and refuse one that would leave single events."""
    dropped = []
    for condition, (splits, is_of_events, fails) in zip(lasting.doubtful, findings, strict=True):
        if fails or not splits:
            dropped.append(condition)
        elif not is_of_events:
            raise InputError(
                f"--where {condition.sql} would leave traces of one event, since only one row of each case "
                f"has {' or '.join(condition.columns)}. To read the whole of those cases, give the condition "
                "to --cases-where."
            )
    return [each for each in lasting.conditions if each not in dropped]


def _columns(fields: Sequence[Field]) -> list[str]:
    return [field.column for field in fields]


def _names_any(condition: Condition, columns: Sequence[str]) -> bool:
    return any(spelled(name, columns) for name in condition.columns)


def _picks_a_period_or_ids(condition: Condition, source: Source, roles: Roles) -> bool:
    times = _columns([field for field in roles.time if not field.pattern])
    cases = _columns([field for field in roles.case if not field.pattern])
    return bool(
        _names_any(condition, [*source.partition_columns, *times])
        or any(map(PERIOD.search, condition.columns))
        or _DATE.search(condition.sql)
        or all(spelled(name, cases) for name in condition.columns)
    )


def _head_findings(source: Source, lasting: Lasting) -> Array:
    return _findings(_count_by_case(respelled(source.head, lasting.columns, source.name), lasting))


def _count_by_case(table: pa.Table, lasting: Lasting) -> Array:
    """Count the rows in scope. For each case it gives a hash, its rows, and three counts a condition.

    Those are the rows that meet the condition, that meet it or have a value in one of its columns, and on
    which it fails. It fails on all rows if DuckDB lacks one of its functions, or cannot convert a value.
    """
    cases, no_case = read_cases(table, lasting.case)
    every, none = np.ones(len(table), bool), np.zeros(len(table), bool)
    in_scope = _holds(lasting.scope, table)
    truths = [every]
    for condition in lasting.doubtful:
        meets = None if in_scope is None else _holds([condition], table, in_scope)
        if meets is None:
            truths += [none, none, every]
        else:
            has_value = np.logical_or.reduce([_filled(table[name]) for name in condition.columns])
            truths += [meets, meets | has_value, none]
    counted = ~no_case if in_scope is None else in_scope & ~no_case
    counts = [np.bincount(cases.codes[each & counted], minlength=len(cases.names)) for each in truths]
    return np.column_stack([hash_texts(cases.names), *(each.astype(np.uint64) for each in counts)])


def _holds(conditions: Sequence[Condition], table: pa.Table, among: Array | None = None) -> Array | None:
    """Mark the rows, `among` those marked, that meet all `conditions`. None if one cannot be evaluated."""
    meets = np.ones(len(table), bool) if among is None else among.copy()
    with suppress(InputError):
        for condition in conditions:
            meets[meets.copy()] = condition.holds(table.select(condition.columns).filter(meets))
        return meets
    return None


def _filled(column: pa.ChunkedArray) -> Array:
    values = plain(column)
    return ~(encode(values).missing() if is_text(values.type) else mask(values.is_null(nan_is_null=True)))


def _findings(counts: Array) -> Array:
    """For each condition: whether it splits a case, concerns several rows of a case, and fails on a row."""
    hashes, owners = numbered(counts[:, 0])
    totals = np.column_stack([np.bincount(owners, column, len(hashes)) for column in counts.T[1:]])
    rows, meets, concerns, fails = totals[:, :1], totals[:, 1::3], totals[:, 2::3], totals[:, 3::3]
    by_case = ((meets > 0) & (meets < rows), concerns > 1, fails > 0)
    return np.column_stack([each.any(axis=0) for each in by_case])
