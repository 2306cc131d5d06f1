"""Split `--where` at its ANDs, so that each condition can be applied as early as it allows."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import Any, NamedTuple

import pyarrow as pa

from pdfa_spark.core.arrow import is_text, mask, plain
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.syntax import Node, ask, identifier, operands, parse, unparse, walk

_MOMENT = r"'\d{4}-\d\d-\d\d([ T]\d\d:.*)?'"
_CLOCK_WORDS = {"current_date": "DATE", "current_timestamp": "TIMESTAMPTZ"}  # parsed as columns
_CLOCK_FUNCTIONS = {"today": "DATE", "now": "TIMESTAMPTZ"}
_OPERATORS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "!=",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_IN": "IN",
}


class Comparison(NamedTuple):
    column: str
    operator: str
    constants: tuple[str, ...]  # as SQL

    def values(self, kind: str) -> list[Any] | None:
        """Cast the constants to the SQL type `kind`, with times as text. None if that would change one."""
        constants = [
            f"CAST({each} AS TIMESTAMPTZ)" if kind == "TIMESTAMP" else each for each in self.constants
        ]
        casts = (
            f"CASE WHEN CAST({each} AS {kind}) = {each} THEN CAST({each} AS {kind}) END" for each in constants
        )
        try:
            values = ask(f"SELECT [{', '.join(casts)}]", blame="--where")
        except InputError:  # the rows will tell whether it is an error
            return None
        if None in values:
            return None
        return [each.isoformat() if isinstance(each, date) else each for each in values]


@dataclass(frozen=True)
class Condition:
    """One condition of `--where` or `--cases-where`, as DuckDB spells it."""

    sql: str
    columns: tuple[str, ...]
    # CSV cells and partition values are text. Compared with a number or a date, they are read as one.
    types: dict[str, str]
    comparisons: tuple[Comparison, ...]  # that together say the same, if it is so simple
    option: str  # that gave it

    def holds(self, table: pa.Table) -> Array:
        """Evaluate the condition on each row of `table`, whose columns are spelled as in the condition."""
        from pdfa_spark.inputs.columns.sql import query

        columns = {name: plain(table[name]) for name in self.columns} or {"row": pa.nulls(len(table))}
        selected = []
        for name, values in columns.items():
            column = identifier(name)
            if pa.types.is_timestamp(values.type) and (self.comparisons or name in self.types):
                # Against a time with no zone, DuckDB would drop the offset of '2024-03-01 09:00+02:00'.
                columns[name] = values.cast(pa.timestamp(values.type.unit, "UTC"))
            is_cast = is_text(values.type) and name in self.types
            selected.append(
                f"CAST(NULLIF({column}, '') AS {self.types[name]}) AS {column}" if is_cast else column
            )
        sql = f"SELECT CAST(({self.sql}) AS BOOLEAN) FROM (SELECT {', '.join(selected)} FROM rows)"
        truths = query(sql, pa.table(columns), blame=f"{self.option} {self.sql}").column(0)
        if len(truths) != len(table):
            raise InputError(
                f"{self.option} {self.sql} must speak of one row at a time. Leave out aggregates and "
                "subqueries."
            )
        return mask(truths)


def columns_of(conditions: Sequence[Condition]) -> list[str]:
    return list(dict.fromkeys(name for condition in conditions for name in condition.columns))


def joined(conditions: Sequence[Condition]) -> str:
    return " AND ".join(condition.sql for condition in conditions)


def parse_where(where: str | None, option: str = "--where") -> list[Condition]:
    if not where:
        return []
    tree = parse(f"SELECT ({where}\n)", option)
    nodes = list(walk(tree))
    selected = [
        each for statement in tree.get("statements", ()) for each in statement["node"].get("select_list", ())
    ]
    if len(selected) != 1 or any(node["class"] in ("SUBQUERY", "WINDOW") for node in nodes):
        problem = tree.get("error_message", "it must speak of one row at a time")
        raise InputError(
            f"{option} {where} is not an SQL condition: {problem}. Try the form day = '2024-03-01'."
        )
    for node in nodes:
        if node["class"] == "COLUMN_REF":
            node["column_names"] = [".".join(node["column_names"])]
        _stop_clock(node, where, option)
    return [_condition(tree, node, option) for node in _conjuncts(selected[0])]


def _stop_clock(node: Node, where: str, option: str) -> None:
    """Replace now() or current_date by its value, so that a database and every block of rows see the same."""
    if node["class"] == "COLUMN_REF":
        name = node["column_names"][0].lower()
        kind = None if identifier(name) in where.lower() else _CLOCK_WORDS.get(name)
    else:
        kind = _CLOCK_FUNCTIONS.get(node.get("function_name", "").lower())
    if kind:
        now = datetime.now(timezone.utc)
        value = parse(f"SELECT CAST('{now.date() if kind == 'DATE' else now}' AS {kind})", option)
        node.clear()
        node.update(value["statements"][0]["node"]["select_list"][0])


def _condition(tree: Node, root: Node, option: str) -> Condition:
    types: dict[str, str] = {}
    for node in walk(root):
        parts = list(operands(node)) if node["class"] != "CONJUNCTION" else []
        is_operator = node["class"] != "FUNCTION" or node.get("is_operator")
        constants = [operand for operand in parts if is_operator and not _names(operand)]
        kind = ask(f"SELECT typeof({_sql(tree, constants[0])})", blame=option) if constants else ""
        is_ordering = re.search("LESSTHAN|GREATERTHAN|BETWEEN", node["type"])
        if kind and is_ordering and re.fullmatch(_MOMENT, _sql(tree, constants[0])):
            kind = "TIMESTAMPTZ"
        if re.search("INT$|INTEGER|DECIMAL|DOUBLE|^DATE|^TIME|BOOLEAN", kind):
            kind = kind if re.match("DATE|TIME|BOOLEAN", kind) else "DECIMAL(38, 12)"
            types |= {
                operand["column_names"][0]: kind for operand in parts if operand["class"] == "COLUMN_REF"
            }
    return Condition(_sql(tree, root), _names(root), types, _comparisons(tree, root), option)


def _comparisons(tree: Node, root: Node) -> tuple[Comparison, ...]:
    if root["type"] not in (*_OPERATORS, "COMPARE_BETWEEN"):
        return ()
    operator, (column, *others) = _OPERATORS.get(root["type"], ""), operands(root)
    if root["class"] == "COMPARISON" and not _names(column):  # as in 3 < n
        column, others, operator = others[0], [column], operator.translate(str.maketrans("<>", "><"))
    if column["class"] != "COLUMN_REF" or any(map(_names, others)):
        return ()
    name, constants = column["column_names"][0], tuple(_sql(tree, each) for each in others)
    if root["class"] == "BETWEEN":
        return Comparison(name, ">=", constants[:1]), Comparison(name, "<=", constants[1:])
    return (Comparison(name, operator, constants),)


def _sql(tree: Node, node: Node) -> str:
    tree = copy.deepcopy(tree)
    tree["statements"][0]["node"]["select_list"] = [node]
    return unparse(tree, "--where").removeprefix("SELECT ")


def _names(root: Node) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(node["column_names"][0] for node in walk(root) if node["class"] == "COLUMN_REF")
    )


def _conjuncts(node: Node) -> list[Node]:
    if node["type"] != "CONJUNCTION_AND":
        return [node]
    return [conjunct for child in node["children"] for conjunct in _conjuncts(child)]
