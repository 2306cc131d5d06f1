"""Open any source under `--query`, or under the query that a model remembers."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from pdfa_spark.core.progress import warn
from pdfa_spark.inputs.columns.where import Condition, joined, parse_where
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.sources.source import Source
from pdfa_spark.model.reading import TURNED_OFF, Reading

if TYPE_CHECKING:
    from pdfa_spark.inputs.query.names import Names

# A constant that Spark's dialect reads as DuckDB's does.
_PORTABLE = re.compile(r"'[^'\\]*'|-?[\d.]+|CAST\('[\d-]+' AS DATE\)")


def query_of(options: Options, remembered: Reading) -> str | None:
    sql = (options.query or remembered.query or "").strip()
    return None if sql.lower() in ("", *TURNED_OFF) else sql


@lru_cache(8)
def names_in(sql: str) -> "Names":
    """Parse and check a query."""
    from pdfa_spark.inputs.query.checks import parse_query
    from pdfa_spark.inputs.query.names import Names

    return Names(parse_query(sql))


def open_reshaped(open_source: Callable[[Options], Source], options: Options, remembered: Reading) -> Source:
    """Open a source, and put the query between it and all else.

    `--where` applies after the query. Only conditions that mean the same before it are given to the source,
    which may then skip partitions.
    """
    if not (sql := query_of(options, remembered)):
        return open_source(replace(options, query=None))
    from pdfa_spark.inputs.query.reshaping import bind

    names, conditions = names_in(sql), parse_where(options.where)
    early = [each for each in conditions if _is_portable(each) and all(map(names.passes_on, each.columns))]
    source = open_source(replace(options, query=sql, where=joined(early) or None))
    source = replace(
        source, conditions=[*source.conditions, *(each for each in conditions if each not in early)]
    )
    owner, is_remembered = source.head_name or source.name, sql == remembered.query
    if not options.query and names.free_columns and not any(map(names.names, source.head.column_names)):
        warn("Not using the model's query, since %s has none of the columns that it names.", owner)
        return source
    reshaping = bind(names, source.head, owner, source.reading.format, is_remembered)
    head = reshaping.of_head(source.head, owner)
    growth = max(1, len(head) / max(1, len(source.head)))
    return replace(
        source,
        head=head,
        reading=replace(source.reading, query=sql),
        partition_columns=[name for name in source.partition_columns if name in head.column_names],
        reshaping=replace(reshaping, results=head.column_names, growth=growth),
    )


def _is_portable(condition: Condition) -> bool:
    constants = [constant for each in condition.comparisons for constant in each.constants]
    return bool(constants) and all(map(_PORTABLE.fullmatch, constants))
