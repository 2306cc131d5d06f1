"""Refuse a query whose result for a row depends on anything but that row.

A query may come from a model's file, so it is checked whenever it is used. Whatever the parser's tree holds
beyond the kinds of node that are known here is refused.
"""

import re
from functools import cache

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.columns.sql import query
from pdfa_spark.inputs.columns.syntax import Node, nodes, parse, walk

OWN = "_pdfa_"  # starts the names of the columns that we add

_OTHER_ROWS = "needs other rows, so the result would depend on how the input is divided"
_HIDES_ROWS = "could hide new data from a model. Filter with --where, which applies after it"
_NOT_THE_ROW = "depends on more than the row, so two runs could differ"
_CLAUSES = {
    "where_clause": ("WHERE", _HIDES_ROWS),
    "sample": ("a sample", _NOT_THE_ROW),
    "group_sets": ("GROUP BY", _OTHER_ROWS),
    "having": ("HAVING", _OTHER_ROWS),
    "qualify": ("QUALIFY", _OTHER_ROWS),
    "modifiers": ("DISTINCT, ORDER BY or LIMIT", _OTHER_ROWS),
}
# DuckDB marks as unstable all that follows the time zone, which is fixed here. Of those, the functions with
# no argument tell the time or the session, and so do the few that are named.
_UNSTABLE = r"""
SELECT function_name, function_type = 'aggregate' FROM duckdb_functions()
WHERE function_type = 'aggregate'
    OR stability = 'VOLATILE' AND function_name <> 'error'
    OR stability = 'CONSISTENT_WITHIN_QUERY' AND len(parameters) = 0 AND varargs IS NULL
    OR regexp_matches(function_name, '^(current_.*|age|getvariable|getenv|version|json_serialize_plan)$')
    OR function_type = 'macro' AND regexp_matches(macro_definition, '\b(current|duckdb|pragma)_')
"""


def parse_query(sql: str) -> Node:
    """Parse and check `sql`. Returns its tree."""
    tree = parse(sql, "--query")
    if len(tree.get("statements", ())) != 1 or OWN in sql.lower():
        problem = tree.get("error_message", f"it must be one statement, with no name that starts with {OWN}")
        raise InputError(f"Cannot use --query: {problem.splitlines()[0]}. Give SELECT ... FROM input.")
    for expression in walk(tree):
        _check_expression(expression)
    tables = {"input", *(entry["key"].lower() for node in queries(tree) for entry in node["cte_map"]["map"])}
    for node in queries(tree):
        _check_clauses(node)
        if node["type"] == "SELECT_NODE":
            _check_from(node["from_table"], tables)
    return tree


def queries(tree: Node) -> list[Node]:
    """List each SELECT of `tree`, and each union of them."""
    return [node for node in nodes(tree) if "cte_map" in node]


def refusal(what: str, reason: str = _NOT_THE_ROW) -> InputError:
    return InputError(
        f"--query may only pick, compute and unnest within each row. It has {what}, which {reason}."
    )


def _check_expression(node: Node) -> None:
    if node["class"] in ("WINDOW", "SUBQUERY"):
        raise refusal(f"a {node['class'].lower()}", _OTHER_ROWS)
    name = node.get("function_name", "").lower()
    if name and name in _is_aggregate_by_unstable_name():
        reason = _OTHER_ROWS if _is_aggregate_by_unstable_name()[name] else _NOT_THE_ROW
        raise refusal(f"{name.removesuffix('_star')}()", reason)


@cache
def _is_aggregate_by_unstable_name() -> dict[str, bool]:
    names, are_aggregates = query(_UNSTABLE, blame="--query").to_pydict().values()
    return dict(zip(names, are_aggregates, strict=True))


def _check_clauses(node: Node) -> None:
    for key, (clause, reason) in _CLAUSES.items():
        if node.get(key):
            raise refusal(clause, reason)
    if node.get("aggregate_handling") == "FORCE_AGGREGATES":
        raise refusal("GROUP BY", _OTHER_ROWS)
    is_union_all = node.get("setop_all") and node["setop_type"].startswith("UNION")
    if not (is_union_all or node["type"] in ("SELECT_NODE", "CTE_NODE")):
        raise refusal(node.get("setop_type", "a recursion"), _OTHER_ROWS)


def _check_from(table: Node, names: set[str]) -> None:
    """It must be the input or a query of it, with any number of `unnest` after it."""
    if table.get("sample"):
        raise refusal("a sample")
    if table["type"] == "JOIN":
        _check_is_unnest(table)
        _check_from(table["left"], names)
    elif table["type"] == "PIVOT":
        if table["aggregates"] or table["groups"]:
            raise refusal("PIVOT", _OTHER_ROWS)
        _check_from(table["source"], names)
    elif table["type"] != "SUBQUERY":
        is_plain = not any(table.get(key) for key in ("schema_name", "catalog_name", "at_clause"))
        if not (is_plain and table.get("table_name", "").lower() in names):
            raise InputError("--query can read nothing but the table `input`. Give SELECT ... FROM input.")


def _check_is_unnest(join: Node) -> None:
    right = join["right"]
    if right.get("function", {}).get("function_name", "").lower() != "unnest" or right.get("sample"):
        raise refusal("a join with something other than unnest(...)", _OTHER_ROWS)
    is_always = join["ref_type"] == "CROSS" or (join["ref_type"] == "REGULAR" and _is_true(join["condition"]))
    if not (is_always and re.fullmatch("INNER|LEFT", join["join_type"])):
        raise refusal("a condition on a join", _HIDES_ROWS)


def _is_true(condition: Node | None) -> bool:
    def bare(tree: Node) -> list[Node]:
        return [
            {key: value for key, value in node.items() if isinstance(value, str | bool)}
            for node in nodes(tree)
        ]

    true = parse("SELECT true", "--query")["statements"][0]["node"]["select_list"][0]
    return condition is not None and bare(condition) == bare(true)
