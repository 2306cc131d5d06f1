"""Find the data files of an Iceberg table that can hold rows that meet `--where`.

pyiceberg rounds a constant to its column's type, and compares text as text. So it is given only the
comparisons that mean to it exactly what they mean on the rows.
"""

from datetime import date, timedelta
from functools import reduce
from typing import Any

from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.where import Condition
from pdfa_spark.inputs.sources.splits import prune

_SQL_TYPES = {
    "int": "INTEGER", "long": "BIGINT", "string": "VARCHAR", "date": "DATE",
    "timestamp": "TIMESTAMP", "timestamptz": "TIMESTAMPTZ",
}  # fmt: skip


def plan_files(table: Any, conditions: list[Condition]) -> tuple[list[Any], list[Condition]]:
    """Plan the scan. Returns a task for each file, oldest first, and the conditions that need the rows."""
    from pyiceberg.expressions import AlwaysTrue

    filters = {each.sql: found for each in conditions if (found := _filter(each, table.schema()))}

    def plan(chosen: list[str]) -> list[Any]:
        return list(reduce(lambda scan, sql: scan.filter(filters[sql]), chosen, table.scan()).plan_files())

    tasks = plan(list(filters))[::-1]
    kept, conditions = prune([_partition_values(table, task.file) for task in tasks], conditions)
    tasks = [tasks[at] for at in kept]
    # A partition such as the day of a time can settle a condition for every row of its files.
    sources = partition_columns(table)
    settling = [
        each.sql
        for each in conditions
        if each.sql in filters and all(spelled(name, sources) for name in each.columns)
    ]
    if settling:
        settled = {task.file.file_path for task in plan(settling) if task.residual == AlwaysTrue()}
        if all(task.file.file_path in settled and None not in list(task.file.partition) for task in tasks):
            conditions = [each for each in conditions if each.sql not in settling]
    return tasks, conditions


def partition_columns(table: Any) -> list[str]:
    return [str(table.schema().find_column_name(each.source_id)) for each in table.spec().fields]


def _partition_values(table: Any, file: Any) -> dict[str, Any]:
    """Read the values of a file's identity partitions, by column."""
    values, schema = {}, table.schema()
    for at, field in enumerate(table.specs()[file.spec_id].fields):
        name, value = schema.find_column_name(field.source_id), file.partition[at]
        kind = name and str(field.transform) == "identity" and str(schema.find_type(field.source_id))
        if kind == "date" and isinstance(value, int):
            value = date(1970, 1, 1) + timedelta(value)
        if kind in ("int", "long", "string", "boolean", "date"):
            values[name] = value
    return values


def _filter(condition: Condition, schema: Any) -> Any:
    """Translate `condition` to pyiceberg's expression. None if there is no exact one."""
    from pyiceberg import expressions

    tests = {
        "<": expressions.LessThan,
        "<=": expressions.LessThanOrEqual,
        ">": expressions.GreaterThan,
        ">=": expressions.GreaterThanOrEqual,
        "=": expressions.EqualTo,
        "!=": expressions.NotEqualTo,
    }
    parts: list[Any] = []
    for comparison in condition.comparisons:
        name = spelled(comparison.column, schema.column_names)
        kind = name and _SQL_TYPES.get(str(schema.find_type(name)))
        is_converted = kind == "VARCHAR" and comparison.column in condition.types
        if not kind or is_converted or (values := comparison.values(kind)) is None:
            return None
        test: Any = expressions.In if comparison.operator == "IN" else tests[comparison.operator]
        parts.append(test(name, values if comparison.operator == "IN" else values[0]))
    return reduce(expressions.And, parts) if parts else None
