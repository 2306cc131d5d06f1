"""Handle rows of an event table that have a list of cases, or a lifecycle transition."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, is_list, may_hold, plain
from pdfa_spark.inputs.columns.names import Roles
from pdfa_spark.inputs.columns.values import JOINER, Coded, as_text, encode, join
from pdfa_spark.inputs.format_1 import later_rules
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.model.reading import Reading


def row_for_each_listed_case(rows: Rows, roles: Roles, reading: Reading) -> Rows:
    """Repeat a row whose case is a list for each case in it. An empty list means no case."""
    is_json = reading.format == "json" and later_rules(reading).late_case_lists
    for field in roles.case:
        name, lists = field.column, rows.table[field.column]
        if is_json and not field.pattern and not is_list(lists.type):
            lists = _with_late_arrays(as_text(plain(lists)))
        if not is_list(lists.type):
            continue
        lists = plain(lists)
        cases = encode(lists.flatten()).distinct()
        lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
        owners = np.repeat(np.arange(len(rows)), lengths)
        _, firsts = np.unique(owners * len(cases.names) + cases.codes, return_index=True)
        firsts.sort()
        empty = np.flatnonzero(lengths == 0)
        texts = pa.concat_arrays([cases.texts().take(firsts), pa.nulls(len(empty), TEXT)])
        owners = np.concatenate([owners[firsts], empty])
        order = np.argsort(owners, kind="stable")
        others = rows.table.drop_columns(name).take(owners[order])
        numbers = np.asarray(rows.numbers, np.int64)[owners[order]]
        rows = replace(rows, table=others.append_column(name, texts.take(order)), numbers=numbers)
    return rows


def _with_late_arrays(cases: pa.Array) -> pa.Array:
    """Parse the cases as lists if any is an array. It comes as text if the first records have none."""
    if not may_hold(cases, "["):
        return cases
    from pdfa_spark.inputs.formats.json_columns import parse_arrays

    lists = parse_arrays(cases).cast(pa.large_list(TEXT))
    alone = pa.LargeListArray.from_arrays(np.arange(len(cases) + 1), cases)
    return pc.coalesce(lists, alone)


def with_transitions(events: Coded, table: pa.Table, roles: Roles) -> Coded:
    """Add the transition to each event's name, as in fix|start. `complete` adds nothing."""
    if not roles.lifecycle:
        return events
    transitions = encode(roles.lifecycle[0].of(table))
    names = pc.utf8_lower(pc.utf8_trim_whitespace(transitions.names)).fill_null("")
    is_silent = pc.is_in(names, pa.array(["", "complete"], TEXT))
    if pc.all(is_silent).as_py() is not False:
        return events
    endings = pc.if_else(is_silent, pa.scalar("", TEXT), pc.utf8_replace_slice(names, 0, 0, JOINER))
    pairs, codes = np.unique(
        events.codes.astype(np.int64) * len(names) + transitions.codes, return_inverse=True
    )
    texts = join([events.names.take(pairs // len(names)), endings.take(pairs % len(names))], "")
    return Coded(texts, codes.astype(np.int32)).distinct()
