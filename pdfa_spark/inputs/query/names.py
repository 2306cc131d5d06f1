"""What a query does with names: which columns it reads, and which it passes on unchanged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pdfa_spark.inputs.columns.names import key
from pdfa_spark.inputs.columns.syntax import Node, nodes, walk
from pdfa_spark.inputs.query.checks import queries
from pdfa_spark.inputs.query.tracing import name_of

ALL_FIELDS = "*"
_CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}


@dataclass(frozen=True)
class Names:
    """The names in a checked query."""

    tree: Node

    @cached_property
    def paths(self) -> list[tuple[str, ...]]:
        """Each reference to a column or to a field of one, without the name of its table."""
        found = []
        for node in walk(self.tree):
            # DuckDB parses a.b.lower() as a function in the schema a.b.
            parts = node.get("column_names") or [node.get("catalog"), node.get("schema")]
            if node.get("relation_name", "").lower() not in ("", *self._tables):
                parts = [node["relation_name"], ALL_FIELDS]
            path = tuple(part for part in parts if part and not (node.get("schema") == part == "main"))
            found.append(path[1:] if path[1:] and path[0].lower() in self._tables else path)
        return list(dict.fromkeys(filter(None, found)))

    @cached_property
    def keys(self) -> list[str]:
        """The words that may name a key within a column: those after a dot, and those in text."""
        texts = (
            value
            for constant in walk(self.tree)
            if constant["class"] == "CONSTANT"
            for node in nodes(constant)
            for field, value in node.items()
            if field in ("text", "value") and isinstance(value, str)
        )
        words = (word for text in texts for word in re.findall(r'[^$."/\[\]*]+', text))
        return list(
            dict.fromkeys([*(part for path in self.paths for part in path[1:] if part != ALL_FIELDS), *words])
        )

    @property
    def free_columns(self) -> list[str]:
        """The columns, such as user.id, that the query names and does not make itself."""
        made = {
            name.lower() for name, expression in self._made if name.lower() not in _references(expression)
        }
        made |= self._tables | _CLOCKS | {"unnest", "ordinality"}
        free = (".".join(path) for path in self.paths if path[0].lower() not in made)
        return list(dict.fromkeys(name.removesuffix(f".{ALL_FIELDS}") for name in free))

    def looks_into(self, column: str) -> bool:
        """Whether the query takes a field of `column`."""
        return any(path[0].lower() == column.lower() for path in self.paths if path[1:])

    def names(self, column: str) -> bool:
        """Whether the query names `column`, or a struct that holds it."""
        return any(f"{column}.".lower().startswith(f"{path[0]}.".lower()) for path in self.paths)

    @property
    def reads_all(self) -> bool:
        """Whether it takes columns without naming them."""
        return any(
            node.get("class") == "POSITIONAL_REFERENCE"
            or (node.get("class") == "STAR" and node["relation_name"].lower() in ("", *self._tables))
            or (node.get("type") == "BASE_TABLE" and node["column_name_alias"])
            for node in nodes(self.tree)
        )

    def pseudo_columns(self, columns: Sequence[str]) -> list[str]:
        """Find what looks like a column, but stands for the time now or for a table's whole row."""
        own = {name.lower() for name in columns}
        bare = (node["column_names"] for node in walk(self.tree) if node["class"] == "COLUMN_REF")
        return [name for name, *rest in bare if not rest and name.lower() in (_CLOCKS | self._tables) - own]

    def passes_on(self, column: str) -> bool:
        """Whether `column` of the result is surely that of the input, so that a filter on it may go first."""
        renamed = [*(name for name, _ in self._made), *(path[-1] for path in self.paths if path[1:])]
        is_reshuffled = any(
            node.get("type") in ("PIVOT", "SET_OPERATION_NODE") or node.get("rename_list")
            for node in nodes(self.tree)
        )
        selects = [node["select_list"] for node in queries(self.tree) if "select_list" in node]
        return (
            not is_reshuffled
            and key(column) not in map(key, renamed)
            and all(_selects(expressions, column) for expressions in selects)
        )

    @cached_property
    def _tables(self) -> set[str]:
        return {
            name_of(node)
            for node in nodes(self.tree)
            if node.get("type") == "BASE_TABLE" or "subquery" in node
        }

    @cached_property
    def _made(self) -> list[tuple[str, Node | None]]:
        """Each name that the query gives, with the expression that it stands for, if there is one."""
        made: list[tuple[str, Node | None]] = []
        for node in nodes(self.tree):
            if node.get("alias") and ("class" in node or "function" in node):
                made.append((node["alias"], node if "class" in node else None))
            made += [(entry["key"], entry["value"]) for entry in node.get("replace_list", ())]
            names = [
                *node.get("column_name_alias", ()),
                *node.get("unpivot_names", ()),
                *node.get("aliases", ()),
            ]
            if (
                node.get("class") == "LAMBDA" and node["expr"]["class"] != "CONSTANT"
            ):  # else it is JSON's arrow
                names += _references(node["lhs"])
            made += [(name, None) for name in names]
        return made


def _references(expression: Node | None) -> list[str]:
    return [node["column_names"][-1].lower() for node in walk(expression or {}) if "column_names" in node]


def _selects(expressions: list[Node], column: str) -> bool:
    """Whether a SELECT has `column` by its name, or by a star with nothing beside it that could give it."""
    unnamed = [each for each in expressions if not each["alias"]]
    if any(list(map(key, each.get("column_names", ()))) == [key(column)] for each in unnamed):
        return True
    stars = [each for each in unnamed if each["class"] != "COLUMN_REF"]
    return [(each["class"], each.get("relation_name"), each.get("columns")) for each in stars] == [
        ("STAR", "", False)
    ] and key(column) not in map(key, stars[0]["exclude_list"])
