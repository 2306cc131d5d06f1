"""What a container runtime puts around each line that a program writes, and how the line is taken out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.core.compiled import Array
from pdfa_spark.inputs.columns.names import with_groups
from pdfa_spark.inputs.formats.log_records import read_records
from pdfa_spark.inputs.formats.parts import as_lines
from pdfa_spark.inputs.rows import Rows
from pdfa_spark.inputs.tuning import TUNING


class Envelope(NamedTuple):
    start: str  # the pattern of what comes before the program's text; its named groups are columns
    fragment: str | None = None  # that of a line that goes on in the next one of its stream


_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_ZONE = r"(?:Z|[+-]\d\d:\d\d)"
_STDERR = r'^\S+ stderr |","stream":"stderr"'
ENVELOPES = {
    "cri": Envelope(
        rf"^(?P<time>{_TIME}[.\d]*{_ZONE}) (?P<stream>stdout|stderr) [FP](?::\S*)?(?: |$)", r"^\S+ std\w+ P"
    ),
    "docker": Envelope(r'^\{"log": ?".*", ?"stream": ?"std', r'(?:[^n]|[^\\]n)", ?"stream": ?"std'),
    "timestamps": Envelope(rf"^(?P<time>{_TIME}\.\d{{9}}{_ZONE})(?: |$)"),  # of docker logs and kubectl logs
    "compose": Envelope(r"^(?P<container>[a-z][\w.-]*[-_]\d+) +\|(?: |$)"),
}


def envelope_of(lines: pa.Array, kinds: Iterable[str] = ENVELOPES) -> str | None:
    """Find the envelope that most of `lines` have, among `kinds`. Some line must be no fragment."""
    for kind in (kind for kind in ENVELOPES if kind in kinds):
        fits = mask(pc.match_substring_regex(lines, ENVELOPES[kind].start))
        if fits.sum() >= TUNING.usual_share * len(lines) and (fits & ~_is_fragment(lines, kind)).any():
            return kind
    return None


def ends_an_entry(line: bytes, kind: str | None) -> bool:
    """Whether a file can be cut after `line`."""
    start, fragment = ENVELOPES[kind] if kind else Envelope("")
    return not fragment or bool(re.search(start.encode(), line) and not re.search(fragment.encode(), line))


def with_whole_entries(blocks: Iterator[Rows], kind: str) -> Iterator[Rows]:
    """Move the fragments at the end of each block to the next one, where their entry ends."""
    held = None
    for rows in blocks:
        if held:
            table = pa.concat_tables([held.table, rows.table])
            rows = replace(rows, table=table, numbers=np.append(held.numbers, rows.numbers).astype(np.int64))
        is_open = _is_fragment(rows.table["line"], kind)
        if is_open.any():
            is_stderr = mask(pc.match_substring_regex(rows.table["line"], _STDERR))
            for stream in (is_stderr, ~is_stderr):
                is_open[stream] = np.logical_and.accumulate(is_open[stream][::-1])[::-1]
        held = rows.only(is_open)
        yield rows.only(~is_open)
    if held:
        yield held


def unwrapped(rows: Rows, kind: str, first: Rows, columns: Sequence[str] | None) -> tuple[Rows, Rows]:
    """Take the program's own lines out of `rows`. Returns them, and the columns of every envelope.

    Among those, `line` is the text before the program's.
    """
    if kind == "docker":
        own = [name for name in columns or () if re.match(r"time$|stream$|attrs\.", name)]
        outer = read_records("json", rows, first, None if columns is None else ["log", *own])
        lines = whole(outer.table["line"])
        texts = pc.coalesce(whole(outer.table["log"]).cast(TEXT), lines)
        outer = replace(outer, table=outer.table.drop_columns("line"))
    else:
        lines, start = whole(rows.table["line"]), ENVELOPES[kind].start
        found = pc.extract_regex(lines, f"(?P<line>{start})")
        outer = replace(rows, table=pa.table(found.flatten(), [field.name for field in found.type]))
        texts = pc.replace_substring_regex(lines, with_groups(start, ()), "")
        if found.null_count:  # a line with no envelope keeps its indent
            texts = pc.if_else(whole(rows.table["indented"]), pc.utf8_replace_slice(texts, 0, 0, " "), texts)
    inner = _joined(replace(outer, table=pa.table({"line": texts})), lines, kind)
    table = as_lines(whole(inner.table["line"]))
    return replace(inner, table=table).only(mask(pc.not_equal(table["line"], ""))), outer


def _is_fragment(lines: pa.Array | pa.ChunkedArray, kind: str) -> Array:
    pattern = ENVELOPES[kind].fragment
    return np.array(mask(pc.match_substring_regex(lines, pattern))) if pattern else np.zeros(len(lines), bool)


def _joined(texts: Rows, lines: pa.Array, kind: str) -> Rows:
    """Join the `texts` of fragments within each stream. An entry has the place of its first fragment."""
    is_fragment = _is_fragment(lines, kind)
    if not is_fragment.any():
        return texts
    is_stderr = mask(pc.match_substring_regex(lines, _STDERR))
    order = np.argsort(is_stderr, kind="stable")
    goes_on = is_fragment[order][:-1] & ~np.diff(is_stderr[order])
    starts = np.flatnonzero(np.append(True, ~goes_on))
    pieces = pa.LargeListArray.from_arrays(
        np.append(starts, len(order)), whole(texts.table["line"]).take(order)
    )
    entries = pc.binary_join(pieces, pa.scalar("", TEXT)).take(np.argsort(order[starts]))
    numbers = np.asarray(texts.numbers, np.int64)[np.sort(order[starts])]
    return replace(texts, table=pa.table({"line": entries}), numbers=numbers)
