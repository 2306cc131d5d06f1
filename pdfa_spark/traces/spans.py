"""Events that are spans: each has a duration, and a parent that called it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, kernel

NO_SERVICE = "unknown_service"  # as OpenTelemetry names it
UNKNOWN_DURATION = -1

# The bits of `Spans.flags`. The first three are read from the input, and the others follow from the tree.
FAILED, CLIENT, SERVER = 1, 2, 4
ORPHAN = 8  # its parent is not there
STRAY = 16  # it shows that the tree has a hole: it is an orphan beside the root, or beside another's orphan
REMOTE = 32  # its parent is in another service, and so on another clock
UNORDERED = 64  # the clocks leave its place among its siblings in doubt
READ_FLAGS = FAILED | CLIENT | SERVER


class Spans(NamedTuple):
    """An entry for each event. Times are in microseconds.

    In a batch the spans of a trace come depth first, so a parent precedes its children.
    """

    durations: Array  # int64
    flags: Array  # uint8
    # Hashes of the ids, as long as more spans of the same traces may come.
    ids: Array | None = None
    parent_ids: Array | None = None
    # Once the trees are built.
    ups: Array | None = None  # int32: how many events earlier its parent is, or 0 if it has none
    own_times: Array | None = None  # int64: its duration, less the time in which a child of it ran

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self if column is not None)

    def picked(self, pick: Callable[[Array], Array]) -> "Spans":
        return Spans(*(None if column is None else pick(column) for column in self))  # type: ignore[arg-type]

    def take(self, rows: Array) -> "Spans":
        return self.picked(lambda column: column[rows])

    def any_in(self, offsets: Array, flags: int) -> Array:
        """Whether each trace has a span with any of these `flags`."""
        joined = np.zeros(len(offsets) - 1, np.uint8)
        _join_flags(offsets, self.flags, joined)
        return joined & flags > 0

    def latest_ends(self, offsets: Array, starts: Array | None) -> Array:
        """When the last span of each trace ends, given their `starts`. An empty trace gets any time."""
        return np.maximum.reduceat(np.append(starts + self.durations, np.iinfo(np.int64).min), offsets[:-1])

    @staticmethod
    def concat(parts: Sequence["Spans | None"]) -> "Spans | None":
        """Join `parts`. None unless all of them are spans."""
        if not parts or any(part is None for part in parts):
            return None
        columns = zip(*parts, strict=True)
        joined = (None if any(part is None for part in each) else np.concatenate(each) for each in columns)
        return Spans(*joined)  # type: ignore[arg-type]


@kernel
def _join_flags(offsets: Array, flags: Array, joined: Array) -> None:
    for trace in range(len(joined)):
        for span in range(offsets[trace], offsets[trace + 1]):
            joined[trace] |= flags[span]


def services_of(names: pa.Array, position: int = 0) -> pa.Array:
    """The service in each event's name, which joins its columns with | and escapes that sign in them."""
    part = r"(?:[^|\\]|\\.)*"
    found = pc.extract_regex(names, rf"(?s)^(?:{part}\|){{{position}}}(?P<service>{part})")
    return pc.coalesce(pc.struct_field(found, "service"), names)


def span_services(names: pa.Array) -> pa.Array:
    """The service of each kind of span. That is the first part of its name, if there are several."""
    has_service = pc.match_substring(names, "|")
    return pc.if_else(has_service, services_of(names), pa.scalar(NO_SERVICE, names.type))
