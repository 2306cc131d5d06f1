"""The steps and waits that differ between two sides, as text."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from pdfa_spark.cli.wording import duration, percent, way
from pdfa_spark.questions.comparing.results import (
    ChangedPair,
    ChangedShare,
    ChangedStep,
    ChangedWait,
    Differences,
    surest_share,
)
from pdfa_spark.questions.diff.results import ChangedPrefix

Row = TypeVar("Row", bound=ChangedShare | ChangedPrefix)
Sides = tuple[str, str]

IN_TIME = "before", "after"


def differences(found: Differences, sides: Sides | None = None) -> Iterator[str]:
    """Write a table for each list that has rows. `sides` names the two groups, where there are groups."""
    changed = "differs" if sides else "changed"
    yield from share_table(f"Steps whose chance {changed}", found.changes, _label, sides)
    if not found.changes:  # otherwise these are mostly its echoes
        title = f"Pairs of events that {'differ' if sides else 'changed'}"
        yield from share_table(title, found.changed_pairs, _label, sides)
        yield from share_table(f"Events whose share {changed}", found.changed_events, _label, sides)
    yield from _wait_table(found.changed_waits or [], sides)


def surest_difference(found: Differences) -> str:
    """Describe the step or the wait with the least p-value, in one line."""
    share, wait = surest_share(found), next(iter(found.changed_waits or []), None)
    if wait and (share is None or wait.p_value < share.p_value):
        return f"{way([wait.previous, wait.event])} became {wait.change}"
    assert share is not None, "a change has some difference"
    return f"{_label(share, whole_prefix=False)}: {percent(share.before)} to {percent(share.after)}"


def share_table(
    title: str, rows: Sequence[Row], label: Callable[[Row], str], sides: Sides | None = None
) -> Iterator[str]:
    heads = sides or IN_TIME
    if rows:
        yield f"\n{title}:\n{_columns(heads, heads, 10)}"
    for row in rows:
        yield f"{_columns((percent(row.before), percent(row.after)), heads, 10)}  {label(row)}"


def _wait_table(rows: list[ChangedWait], sides: Sides | None) -> Iterator[str]:
    heads = sides or IN_TIME
    if rows:
        how = f"are slower or faster in {sides[1]}" if sides else "became slower or faster"
        yield f"\nSteps that {how}, with their usual wait:\n{'':8}{_columns(heads, heads, 18)}"
    for row in rows:
        waits, label = (duration(row.before), duration(row.after)), way([row.previous, row.event])
        if waits[0] == waits[1]:  # as with a clock of whole days, where most waits tie
            label += " (mean: {} to {})".format(*map(duration, row.means))
        yield f"{row.change:>8}{_columns(waits, heads, 18)}  {label}"


def _columns(cells: Sides, heads: Sides, least_width: int) -> str:
    return "".join(
        cell.rjust(max(least_width, len(head) + 2)) for cell, head in zip(cells, heads, strict=True)
    )


def _label(row: ChangedShare, whole_prefix: bool = True) -> str:
    """Name the event of a row, and what it comes after."""
    event = "<end>" if row.event is None else row.event
    if isinstance(row, ChangedStep):
        leading = row.prefix if whole_prefix else row.prefix[-1:]
    elif isinstance(row, ChangedPair):
        leading = [] if row.previous is None else [row.previous]
    else:
        return event
    return f"{event}, after {way(leading)}" if leading else f"{event}, at the start"
