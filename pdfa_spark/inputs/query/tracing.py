"""Rewrite a query so that each row of its result tells which row of the input it came from.

Messages and results then name the right line. The order of the result is that of the input, and within one
row that of its lists, however the input is divided into blocks.
"""

import copy
from typing import Any

from pdfa_spark.inputs.columns.syntax import Node, identifier, nodes, parse, unparse
from pdfa_spark.inputs.query.checks import OWN, queries

ROW = f"{OWN}row"
_PLACE = f"{OWN}place"


def traced(tree: Node) -> str:
    """Spell a checked query, with the input's column `ROW` passed through each of its SELECTs."""
    tree = copy.deepcopy(tree)
    for select in [node for node in queries(tree) if node["type"] == "SELECT_NODE"]:
        _trace(select)
    return unparse(tree, "--query")


def name_of(table: Node) -> str:
    return (table.get("alias") or table.get("table_name", "")).lower()


def _trace(select: Node) -> None:
    holder, key, joins = select, "from_table", list[Node]()
    while holder[key]["type"] in ("JOIN", "PIVOT"):
        holder = holder[key]
        key = "left" if holder["type"] == "JOIN" else "source"
        if holder["type"] == "JOIN":
            joins.insert(0, holder)
        else:
            _hide_from_stars(holder["pivots"], {"": [ROW]})
    added = {name_of(holder[key]): [ROW]}  # by table
    if joins:  # a join gives its rows in any order, so they are numbered and sorted
        holder[key] = _numbered(holder[key])
        added[name_of(holder[key])].append(_PLACE)
        order = [_PLACE]
        for at, unnest in enumerate(join["right"] for join in joins):
            unnest["alias"] = unnest["alias"] or ("unnest" if len(joins) == 1 else f"unnest_{at}")
            if unnest["with_ordinality"] == "WITH_ORDINALITY":
                names = (
                    unnest["column_name_alias"] + ["unnest", "ordinality"][len(unnest["column_name_alias"]) :]
                )
            else:
                names = [*(unnest["column_name_alias"] or ["unnest"]), f"{OWN}item_{at}"]
                added[name_of(unnest)] = names[-1:]
            unnest.update(with_ordinality="WITH_ORDINALITY", column_name_alias=names)
            order.append(f"{identifier(unnest['alias'])}.{identifier(names[-1])}")
        select["modifiers"] = _node(f"SELECT 1 ORDER BY {', '.join(order)}")["modifiers"]
    _hide_from_stars(select["select_list"], added | {"": [name for own in added.values() for name in own]})
    select["select_list"] += _node(f"SELECT {ROW}")["select_list"]


def _numbered(table: Node) -> Node:
    """Add the column `_PLACE` to `table`."""
    wrapper = _node(f"FROM (SELECT *, row_number() OVER () AS {_PLACE} FROM input)")["from_table"]
    wrapper["subquery"]["node"]["from_table"] = table
    return wrapper | {"alias": name_of(table)}


def _hide_from_stars(expressions: Any, added: dict[str, list[str]]) -> None:
    for star in (node for node in nodes(expressions) if node.get("class") == "STAR" and not node["expr"]):
        star["exclude_list"] += added.get(star["relation_name"].lower(), [])


def _node(sql: str) -> Node:
    return parse(sql, "--query")["statements"][0]["node"]
