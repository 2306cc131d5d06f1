"""SQL as the tree that DuckDB's own parser makes of it, and back."""

import json
import re
from collections.abc import Iterator
from typing import Any

Node = dict[str, Any]

# Text, quoted names and comments, and then the words that need a second look.
_TOKEN = re.compile(
    r"""'[^']*'|"[^"]*"|\$\$.*?\$\$|--[^\n]*|/\*.*?\*/|`(?P<name>[^`]*)`|\b(?P<word>case|when)\b""",
    re.IGNORECASE | re.DOTALL,
)
_NO_EXPRESSION = re.compile(
    r"\s*([=<>!,)|:*/%^~]|(not\s+)?(in|i?like|between|similar|glob)\b|(is|and|or|as|from|then|else|end)\b)",
    re.IGNORECASE,
)
_AFTER_CASE = re.compile(r"(\bcase\s+|\.)$", re.IGNORECASE)


def parse(sql: str, option: str) -> Node:
    """Parse the `sql` of an option. The tree has `statements`, or else an `error_message`."""
    return json.loads(ask("SELECT json_serialize_sql($1::VARCHAR)", _with_quoted_names(sql), blame=option))


def unparse(tree: Node, option: str) -> str:
    return ask("SELECT json_deserialize_sql($1::JSON)", json.dumps(tree), blame=option)


def ask(sql: str, *parameters: str, blame: str) -> Any:
    """Run a query that gives one value."""
    from pdfa_spark.inputs.columns.sql import query

    return query(sql, None, parameters, blame=blame).column(0)[0].as_py()


def identifier(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def nodes(tree: Any) -> Iterator[Node]:
    """List every node of `tree`: its expressions, and also its queries, tables and clauses."""
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)


def operands(tree: Any) -> Iterator[Node]:
    """List the outermost expressions within `tree`."""
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        if not (isinstance(child, dict) and "class" in child):
            yield from operands(child)
        elif child["class"] != "TYPE":
            yield child


def walk(tree: Node) -> Iterator[Node]:
    """List every expression in `tree`."""
    if "class" in tree:
        yield tree
    for operand in operands(tree):
        yield from walk(operand)


def _with_quoted_names(sql: str) -> str:
    """Put names in backticks in double quotes, and also `case` where it is a column and not the keyword."""
    whens = [found.start() for found in _TOKEN.finditer(sql) if (found["word"] or "").lower() == "when"]

    def quoted(found: re.Match[str]) -> str:
        start, end = found.span()
        if (found["word"] or "").lower() != "case":
            return identifier(found["name"]) if found["name"] else found[0]
        may_open = whens and whens[-1] > start and not _NO_EXPRESSION.match(sql, end)
        return found[0] if may_open and not _AFTER_CASE.search(sql, 0, start) else '"case"'

    return _TOKEN.sub(quoted, sql)
