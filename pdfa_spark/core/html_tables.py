"""Results as HTML tables, for notebooks."""

import sys
from collections.abc import Iterable, Mapping
from html import escape
from itertools import islice
from typing import Any
from weakref import WeakValueDictionary

MAX_ROWS = 30
MAX_ITEMS = 50  # of a list within one cell

_OWN_TABLES: WeakValueDictionary[int, Any] = WeakValueDictionary()  # by id, for as long as each lives


def as_html(value: Any) -> str:
    """Render a dict, a list of dicts, an Arrow table or a plain value as HTML. Text is escaped."""
    if hasattr(value, "num_rows"):
        return _table(value.column_names, value.slice(0, MAX_ROWS).to_pylist(), value.num_rows)
    if isinstance(value, Mapping):
        rows = (f"<tr><th>{escape(str(key))}</th>{_cells([item])}</tr>" for key, item in value.items())
        return f"<table>{''.join(rows)}</table>"
    if isinstance(value, list | tuple):
        if value and all(isinstance(row, Mapping) for row in value):
            return _table(list(value[0]), value, len(value))
        return ", ".join(map(as_html, value[:MAX_ITEMS])) + (", …" if len(value) > MAX_ITEMS else "")
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else escape(str(value))


def _table(columns: list[str], rows: Iterable[Mapping[str, Any]], total: int) -> str:
    head = "".join(f"<th>{escape(str(column))}</th>" for column in columns)
    body = "".join(f"<tr>{_cells(map(row.get, columns))}</tr>" for row in islice(rows, MAX_ROWS))
    rest = f"<p>The first {MAX_ROWS} of {total:,} rows.</p>" if total > MAX_ROWS else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{rest}"


def _cells(values: Iterable[Any]) -> str:
    # Jupyter reads $...$ as mathematics outside these classes.
    return "".join(f'<td class="tex2jax_ignore mathjax_ignore">{as_html(value)}</td>' for value in values)


def show_in_notebooks(table: Any) -> None:
    """Have a running notebook show this Arrow table as HTML. Other Arrow tables show as they did.

    Arrow tables take no attribute and cannot be subclassed, so IPython gets a formatter that knows ours.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None:
        _OWN_TABLES[id(table)] = table
        formatter = shell.display_formatter.formatters["text/html"]
        if type(table) not in formatter:
            formatter.for_type(type(table), _html_if_own)


def _html_if_own(table: Any) -> str | None:
    return as_html(table) if id(table) in _OWN_TABLES else None
