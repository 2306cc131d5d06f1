"""The templates of a raw log, or of a column of messages, with their counts and an example."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.arrow import TEXT, whole
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.carrying import Carrying, kept_columns
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.grouping.by_case import CaseGrouper
from pdfa_spark.inputs.grouping.event_table import read_event_table
from pdfa_spark.inputs.grouping.events import Events
from pdfa_spark.inputs.keywords import (
    InputOptions,
    Unpack,
    given_options,
    warn_if_unused,
    warn_of_attributes,
)
from pdfa_spark.inputs.messages.masks import without_colours
from pdfa_spark.inputs.read import open_input
from pdfa_spark.questions.public import public

SCHEMA = pa.schema({"template": pa.string(), "count": pa.int64(), "example": pa.string()})


@public
def templates(data: Any, **options: Unpack[InputOptions]) -> pa.Table:
    """List the templates of the messages in `data`, commonest first: `template`, `count` and `example`.

    It needs no `case`. With one, only the lines that belong to a case are counted.
    """
    options = given_options(**options)
    warn_of_attributes(options)
    warn_if_unused(options, ["gap", "window", "stride", "now", "complete"], "it changes no template")
    options.update(
        {"case": options.get("case") or "none", "gap": None, "window": None, "stride": None, "now": None}
    )
    with open_input(data, **options) as opened:
        source, plan = opened.source, opened.plan
        if not plan.roles.message:
            raise InputError(f"{source.name} has no messages. Name a column of free text with --message.")
        if plan.choice:
            raise InputError("Templates are listed for rows, not cases. Choose the rows with --where.")
        examples = kept_columns(source.head, source.name, [plan.roles.message[0].column])
        carrying = Carrying(examples, has_files=False, privacy=Privacy(plan.reading, plan.roles))
        rows = source.read(opened.engine, plan.columns, plan.conditions).rows
        grouping = CaseGrouper(1, plan.cutting, plan.skip_bad_rows, plan.when_empty, None)
        untimed = replace(plan.roles, time=())
        events = read_event_table(rows, untimed, None, grouping, plan.reading, carrying).events
        found = events.map(_tally).fold(_merged)
    assert found is not None
    return found.sort_by([("count", "descending"), ("template", "ascending")]).cast(SCHEMA)


def _tally(chunk: Events) -> pa.Table:
    messages = chunk.carried.column(-1) if chunk.carried else pa.array([], TEXT)
    rows = pa.table({"code": chunk.kinds.codes, "count": np.ones(len(chunk), np.int64), "example": messages})
    found = _summed(rows, "code")
    return pa.table(
        {
            "template": chunk.kinds.names.take(found["code"]),
            "count": found["count"],
            "example": without_colours(whole(found["example"].cast(TEXT))),
        }
    )


def _merged(one: pa.Table, other: pa.Table) -> pa.Table:
    merged = _summed(pa.concat_tables([one, other]), "template")
    limits.check_alphabet(merged["template"])
    return merged


def _summed(rows: pa.Table, key: str) -> pa.Table:
    """Add up the counts by `key`. The example is the first in sorted order, for any partitioning."""
    groups = rows.group_by(key).aggregate([("count", "sum"), ("example", "min")])
    return pa.table({key: groups[key], "count": groups["count_sum"], "example": groups["example_min"]})
