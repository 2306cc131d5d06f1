"""Files with a trace on each line: `lines`, `id-lines`, `pautomac` and `abbadingo`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.names import USUAL, key
from pdfa_spark.inputs.formats.file import File
from pdfa_spark.inputs.formats.parts import FilePart, byte_ranges, first_lines, read_lines
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import HEAD_ROWS, Rows, quoted
from pdfa_spark.inputs.tuning import TUNING

COLUMNS = {"lines": [], "id-lines": ["case"], "pautomac": [], "abbadingo": ["label"]}
_EVENT_BYTES = 3
_EVENTS_NAMES = (
    f"{USUAL['trace']} {USUAL['event']} step path journey click screen state url item call".split()
)


def head(file: File, options: Options) -> pa.Table:
    columns = dict.fromkeys(COLUMNS[str(options.format)], TEXT)
    if options.format == "id-lines":
        _doubt_first_trace(file, options)
    return pa.schema({**columns, "events": pa.list_(TEXT)}).empty_table()


def parts(file: File, options: Options) -> list[FilePart]:
    if options.format in ("pautomac", "abbadingo"):  # their header speaks of the whole file
        return [FilePart.whole(file, _EVENT_BYTES)]
    heading = _heading(_top(file, options)) if options.format == "id-lines" else None
    return [replace(part, layout=heading) for part in byte_ranges(file, options, _EVENT_BYTES)]


def read(part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
    blocks = read_lines(part, options, 4 << 20)
    if options.format == "lines":
        return (replace(rows, table=pa.table({"events": _words(rows.table["line"])})) for rows in blocks)
    if options.format == "id-lines":
        return (_with_ids(_unquoted(rows), part.layout) for rows in blocks)
    return _counted(blocks, part.file.name, options)


def _words(lines: pa.ChunkedArray) -> pa.Array:
    texts = whole(lines)
    if texts.nbytes > 2 * limits.MAX_TRACE_EVENTS:  # to split such a line would take minutes and gigabytes
        limits.check_lengths(
            np.array([_count_words(text.as_buffer()) for text in texts if text.is_valid]), None
        )
    return pc.utf8_split_whitespace(texts)


def _count_words(text: pa.Buffer) -> int:
    is_word = np.frombuffer(text, np.uint8) > ord(" ")
    return int(np.count_nonzero(is_word[1:] > is_word[:-1]) + is_word[:1].sum())


def _unquoted(rows: Rows) -> Rows:
    lines = whole(rows.table["line"])
    if pc.any(pc.match_substring_regex(lines, '"|,$')).as_py():  # saved again by a spreadsheet
        rows = rows.only(~mask(pc.match_substring_regex(lines, "^(sep=)?,+$")))
        lines = pc.replace_substring_regex(whole(rows.table["line"]), '^"?(.*?)"?,"(.*)",*$', r"\1,\2")
        lines = pc.replace_substring_regex(lines, "^([^,]*,[^,]*),+$", r"\1")
    return replace(rows, table=pa.table({"line": lines}))


def _with_ids(rows: Rows, heading: list[str]) -> Rows:
    if heading:  # it comes again where files were joined
        rows = rows.only(~mask(pc.is_in(rows.table["line"], pa.array(heading, TEXT))))
    lines = whole(rows.table["line"])
    rows = rows.without(
        mask(pc.not_equal(pc.count_substring(lines, ","), 1)),
        lambda row: f"is not a case, one comma, and events between spaces: {quoted(lines[row])}",
    )
    halves = pc.split_pattern(whole(rows.table["line"]), ",")
    cases, texts = (pc.utf8_trim_whitespace(pc.list_element(halves, at)) for at in (0, 1))
    some = pc.if_else(pc.equal(pc.binary_length(texts), 0), None, texts)
    words = _words(some)
    events = pa.ListArray.from_arrays(words.offsets, words.values)  # a null becomes an empty trace
    return replace(rows, table=pa.table({"case": cases, "events": events}))


def _top(file: File, options: Options) -> list[str]:
    return _unquoted(first_lines(file, options)).table["line"][:HEAD_ROWS].to_pylist()


def _heading(lines: list[str]) -> list[str]:
    """Find the titles and header of an id-lines file. A line like a trace is a title only above a header."""
    for at, line in enumerate(lines[: TUNING.title_lines]):
        if _is_header(line) and not any(map(_is_plain_trace, lines[:at])):
            return lines[: at + 1]
    top = 0
    while top < min(len(lines), TUNING.title_lines) and _is_title(lines[top:]):
        top += 1
    return lines[:top]


def _is_title(lines: list[str]) -> bool:
    """Whether the first line is no trace. A spreadsheet adds a comma to a title of several words."""
    text = lines[0].removesuffix(",") if " " in lines[0] else lines[0]
    return text.count(",") != 1 and _stands_apart([text, *lines[1:]])


def _is_header(line: str) -> bool:
    """Whether the two halves of `line` are usual names for a case and for its events."""
    case, events = (key(half) for half in line.partition(",")[::2])
    if case in ("case", "id") or events in ("events", "activities", "eventsequence"):
        return bool(events)
    return case in USUAL["case"].split() and not {events, events.removesuffix("s")}.isdisjoint(_EVENTS_NAMES)


def _is_plain_trace(line: str) -> bool:
    return bool(re.fullmatch(r"[^\s,]+,[^,]+", line))


def _stands_apart(lines: list[str]) -> bool:
    """Whether traces follow the first line, and most of its words are not among their events."""
    traces = [line.partition(",")[2] for line in lines[1:] if line.count(",") == 1]
    known = {event for events in traces for event in events[:10_000].split()}
    words = re.findall(r"[^\s,]+", lines[0][:10_000].split(",", 1)[-1])
    return 2 * len(traces) >= max(1, len(lines) - 1) and 2 * sum(word in known for word in words) < len(words)


def _doubt_first_trace(file: File, options: Options) -> None:
    """Warn if the first trace has events of its own, and a case that reads like a title or a header."""
    lines = _top(file, options)
    if _heading(lines) or not _stands_apart(lines or [""]):
        return
    first, *others = (line.partition(",")[0].strip() for line in lines)
    if (
        " " in first
        or key(first) in USUAL["case"].split()
        or (first.isalpha() and not any(map(str.isalpha, others)))
    ):
        warn(
            "The first line of %s, %s, is read as a trace. If it is a title or a header, remove it.",
            file.name,
            quoted(lines[0]),
        )


def _counted(blocks: Iterator[Rows], name: str, options: Options) -> Iterator[Rows]:
    """Read traces that start with their length, and check their number against the file's first line."""
    declared, found, complete = None, 0, True
    for rows in filter(len, blocks):
        if declared is None:
            line = rows.table["line"][0].as_py()
            if not re.fullmatch(r"[0-9]+\s+[0-9]+\S*", line):
                raise InputError(
                    f"Line {rows.numbers[0]} of {name} should give the number of traces and of symbols, "
                    f"and is {quoted(line)}. For a file with no such header, use --format lines."
                )
            declared, rows = int(line.split()[0]), rows.only(np.arange(len(rows)) > 0)
        found += len(rows)
        rows = _with_lengths(rows, labelled=options.format == "abbadingo")
        complete &= not rows.dropped.bad
        yield rows
    if declared not in (None, found) and complete and not options.skip_bad_rows:
        raise InputError(
            f"The header of {name} declares {declared:,} traces, and {found:,} follow. The file may be cut "
            "short. Correct the header, or read what is there with --skip-bad-rows."
        )


def _with_lengths(rows: Rows, labelled: bool) -> Rows:
    lines = whole(rows.table["line"])
    start = r"^\S+\s+" if labelled else "^"
    declared = pc.extract_regex(lines, start + r"(?P<length>\d{1,18})(?:[\s:]|$)").flatten()[0]
    words = _words(lines)
    found = np.asarray(pc.list_value_length(words)) - 1 - labelled

    def reason(row: int) -> str:
        if not declared[row].is_valid:
            return f"does not start with {'a label and ' * labelled}a length: {quoted(lines[row])}"
        return f"declares the length {declared[row]}, but has {found[row]} event{'s' * int(found[row] != 1)}"

    columns = {"label": pc.list_element(words, 0), "events": pc.list_slice(words, 1 + labelled)}
    wrong = mask(pc.not_equal(declared.cast(pa.int64()), pa.array(found)), null=True)
    return replace(rows, table=pa.table(columns)).without(wrong, reason)
