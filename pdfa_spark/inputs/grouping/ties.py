"""Order the events that have the same time: by further columns, and then by their place in the input."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.columns.date_formats import UNREADABLE
from pdfa_spark.inputs.columns.names import Roles
from pdfa_spark.inputs.columns.times import TimeParser, Times, time_values
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.rows import Origin, Place, Rows

_PART_SHIFT = 40  # the bits that number the rows of a part


def read_times(rows: Rows, roles: Roles, parser: TimeParser) -> Times:
    """Parse the time of each row, and the columns that break its ties. An empty tie comes first."""
    times = _times(rows.table, roles, parser)
    ties = _places(rows, parser) if parser.mirrored_parts else None
    for field, tie_parser in reversed(list(zip(roles.ties, parser.ties, strict=True))):
        values = time_values([field.of(rows.table)])
        ties = tie_parser.read(values)._replace(ties=ties)
        if (is_unread := ties.ticks == UNREADABLE).any():
            is_bad = is_unread & ~encode(values).missing()
            times = times._replace(ticks=np.where(is_bad, UNREADABLE, times.ticks))
    return times._replace(ties=ties)


def _times(table: pa.Table, roles: Roles, parser: TimeParser) -> Times:
    return parser.read(time_values([field.of(table) for field in roles.time]))


def _places(rows: Rows, parser: TimeParser) -> Times:
    """Make tie-breakers that reverse the rows of a newest-first file, and keep all others in order."""
    part = rows.place[0]
    if part not in parser.mirrored_parts:
        return Times(np.full(len(rows), part << _PART_SHIFT))
    return Times((parser.mirrored_parts[part] << _PART_SHIFT) - np.asarray(rows.numbers, np.int64))


class _TimeTrend(NamedTuple):
    """The first and last time of one block, and whether its times ever rise."""

    place: Place
    file: str
    first: tuple[int, float]
    last: tuple[int, float]
    rises: bool


def _run(rows: Rows, roles: Roles, parser: TimeParser) -> _TimeTrend | None:
    times = _times(rows.table, roles, parser)
    ticks, fractions, *_ = times.take(np.flatnonzero(times.ticks != UNREADABLE))
    if not len(ticks):
        return None
    fractions = np.zeros(len(ticks)) if fractions is None else fractions
    rises = (ticks[1:] > ticks[:-1]) | ((ticks[1:] == ticks[:-1]) & (fractions[1:] > fractions[:-1]))
    first, last = ((int(ticks[at]), float(fractions[at])) for at in (0, -1))
    return _TimeTrend(rows.place, rows.origin.name, first, last, bool(rises.any()))


def _runs(blocks: Iterator[Rows], roles: Roles, parser: TimeParser) -> Iterator[_TimeTrend]:
    """Summarize the blocks of each file up to its first rise, which shows that it is not newest first."""
    risen = set()
    for rows in blocks:
        if rows.origin.name not in risen and (run := _run(rows, roles, parser)):
            yield run
            if run.rises:
                risen.add(run.file)


def may_run_newest_first(heads: list[pa.Table], roles: Roles, parser: TimeParser) -> bool:
    """Whether the times never rise in one of `heads`, the first rows of some files."""
    runs = (_run(Rows.starting(head, Origin("")), roles, parser) for head in heads)
    return any(run and not run.rises for run in runs)


def with_newest_first(rows: Dataset[Rows], roles: Roles, parser: TimeParser) -> TimeParser:
    """Find the files that run newest first throughout, in one pass, and tell `parser` about them."""
    by_file = defaultdict(list)
    found = rows.transform(partial(_runs, roles=roles, parser=parser)).gather()
    for run in sorted(found):
        by_file[run.file].append(run)
    mirrored: dict[int, int] = {}
    for runs in by_file.values():
        rises = any(run.rises for run in runs) or any(b.first > a.last for a, b in pairwise(runs))
        if not rises and runs[-1].last < runs[0].first:
            parts = range(runs[0].place[0], runs[-1].place[0] + 1)
            mirrored |= dict(zip(parts, reversed(parts), strict=True))
    return replace(parser, mirrored_parts=mirrored)
