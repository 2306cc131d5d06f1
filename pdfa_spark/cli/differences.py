"""The steps and waits that differ between two sides, as text."""

from collections.abc import Callable, Iterator
from typing import Any

from pdfa_spark.cli.wording import duration, percent, way

Row = dict[str, Any]
Sides = tuple[str, str]

IN_TIME = "before", "after"


def differences(found: Row, sides: Sides | None = None) -> Iterator[str]:
    """A table for each list of `diff` that has rows. With `sides`, these are the names of two groups."""
    changed = "differs" if sides else "changed"
    yield from share_table(
        f"Steps whose chance {changed}", found["changes"], lambda row: _step(row, row["prefix"]), sides
    )
    if not found["changes"]:  # otherwise these are mostly its echoes
        yield from share_table(
            f"Pairs of events that {'differ' if sides else 'changed'}",
            found["changed_pairs"],
            lambda row: _step(row, [] if row["previous"] is None else [row["previous"]]),
            sides,
        )
        yield from share_table(f"Events whose share {changed}", found["changed_events"], _event, sides)
    yield from _wait_table(found["changed_waits"] or [], sides)


def surest_difference(found: Row) -> str:
    """The step or the wait with the least p-value, in one line."""
    shares = (found["changes"] or found["changed_pairs"] or found["changed_events"])[:1]
    row = min(shares + (found["changed_waits"] or [])[:1], key=lambda row: row["p_value"])
    if "change" in row:
        return f"{way([row['previous'], row['event']])} became {row['change']}"
    leading = row["prefix"][-1:] if "prefix" in row else [row.get("previous")]
    step = _step(row, list(filter(None, leading))) if "prefix" in row or "previous" in row else _event(row)
    return f"{step}: {percent(row['before'])} to {percent(row['after'])}"


def share_table(
    title: str, rows: list[Row], label: Callable[[Row], str], sides: Sides | None = None
) -> Iterator[str]:
    heads = sides or IN_TIME
    if rows:
        yield f"\n{title}:\n{_columns(heads, heads, 10)}"
    for row in rows:
        yield f"{_columns((percent(row['before']), percent(row['after'])), heads, 10)}  {label(row)}"


def _wait_table(rows: list[Row], sides: Sides | None) -> Iterator[str]:
    heads = sides or IN_TIME
    if rows:
        how = f"are slower or faster in {sides[1]}" if sides else "became slower or faster"
        yield f"\nSteps that {how}, with their usual wait:\n{'':8}{_columns(heads, heads, 18)}"
    for row in rows:
        waits, label = (duration(row["before"]), duration(row["after"])), way([row["previous"], row["event"]])
        if waits[0] == waits[1]:  # as with a clock of whole days, where most waits tie
            label += " (mean: {} to {})".format(*map(duration, row["means"]))
        yield f"{row['change']:>8}{_columns(waits, heads, 18)}  {label}"


def _columns(cells: Sides, heads: Sides, least_width: int) -> str:
    return "".join(
        cell.rjust(max(least_width, len(head) + 2)) for cell, head in zip(cells, heads, strict=True)
    )


def _event(row: Row) -> str:
    return "<end>" if row["event"] is None else row["event"]


def _step(row: Row, prefix: list[str]) -> str:
    return f"{_event(row)}, " + (f"after {way(prefix)}" if prefix else "at the start")
