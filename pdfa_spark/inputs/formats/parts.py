"""Cut a file into parts that can be read apart, and read their text a block of lines at a time."""

import codecs
import io
import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, text_bytes, text_offsets
from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs import limits
from pdfa_spark.inputs.formats import foreign
from pdfa_spark.inputs.formats.crcs import STRETCH_BYTES, ByteRange, stretches_of, watched
from pdfa_spark.inputs.formats.file import File, reading
from pdfa_spark.inputs.formats.streams import HADOOP_CODECS, chunks_between, hadoop_chunks, stream_of
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.rows import Origin, Rows

PART_BYTES = 64 << 20
BLOCK_BYTES = 8 << 20
HEAD_BYTES = 256 << 10
UTF8 = "utf-8-sig"  # which passes over a byte-order mark
_WANTED_PARTS = 16
_EXPANSION = 10  # of compressed text


class LineBreaks:
    """Counts the line breaks in the bytes that pass through it: CR, LF, or both together."""

    def __init__(self) -> None:
        self.count = 0

    def passing(self, stream: pa.NativeFile) -> Iterator[bytes]:
        follows_return = False
        while chunk := stream.read(HEAD_BYTES):
            self.count += chunk.count(b"\n") - (follows_return and chunk.startswith(b"\n"))
            if b"\r" in chunk:
                self.count += chunk.count(b"\r") - chunk.count(b"\r\n")
            follows_return = chunk.endswith(b"\r")
            yield chunk


@dataclass(frozen=True)
class FilePart:
    """A range of a file that one task can read."""

    file: File
    events: int  # roughly
    start: int = 0  # in unpacked bytes, or in row groups
    end: int | None = None
    breaks: LineBreaks | None = None  # it sees the bytes as they are read
    crcs: dict[ByteRange, int] | None = None  # it receives those of the stretches that end in this part
    layout: Any = None  # what its reader settled about the file, on the driver
    is_unseen: bool = False  # a small file that the driver has not opened; its task finds the layout
    cost: int = 1  # of reading an event, where a row of a table costs 1

    @staticmethod
    def whole(file: File, event_bytes: int) -> "FilePart":
        return FilePart(file, file.size * (_EXPANSION if file.compression else 1) // event_bytes)

    @contextmanager
    def open(self) -> Iterator[pa.NativeFile]:
        """Open the part as a stream of unpacked bytes."""
        with self._open() as stream:
            yield stream_of(self.breaks.passing(stream)) if self.breaks else stream

    @contextmanager
    def _open(self) -> Iterator[pa.NativeFile]:
        compression, start, end = self.file.compression, self.start, self.end
        with self.file.open() as stored:
            if compression or end is None:
                stream = _unpacked(self._watched(stored, 0, self.file.size), compression)
                yield stream if end is None else stream_of(chunks_between(stream, start, end))
            else:
                yield self._watched(stored, start, end).get_stream(start, end - start)

    def _watched(self, stored: pa.NativeFile, start: int, end: int) -> pa.NativeFile:
        stretches = stretches_of(start - start % STRETCH_BYTES, self.file.size)
        return watched(stored, [each for each in stretches if each[1] <= end], self.crcs)

    @contextmanager
    def open_text(self, options: Options) -> Iterator[io.TextIOWrapper]:
        with self.open() as stream:
            errors = "replace" if options.format == "log" else "strict"  # programs log any bytes they get
            yield io.TextIOWrapper(stream, encoding_of(self.file, options), errors)

    @property
    def is_small_file(self) -> bool:
        """Whether the part is a whole file, and so small that `first_lines` reads all of it."""
        return not self.start and not self.file.compression and self.file.size < HEAD_BYTES // 4

    def origin(self, unit: str) -> Origin:
        return Origin(self.file.name, unit, partial(getattr, self, "lines_before") if self.start else int)

    @cached_property
    def lines_before(self) -> int:
        """Count the lines above this part, by reading them."""
        breaks = LineBreaks()
        if self.start:
            with reading(self.file.name), FilePart(self.file, 0, 0, self.start).open() as stream:
                deque(breaks.passing(stream), maxlen=0)
        return breaks.count


def _unpacked(stored: pa.NativeFile, compression: str | None) -> pa.NativeFile:
    if compression in HADOOP_CODECS:
        return stream_of(hadoop_chunks(stored, str(compression)))
    return pa.CompressedInputStream(stored, compression) if compression else stored


class Reader(Protocol):
    """What the module of each format offers."""

    def head(self, file: File, options: Options) -> pa.Table:
        """Read the first rows, with every column."""

    def parts(self, file: File, options: Options) -> list[FilePart]: ...

    def read(self, part: FilePart, columns: Sequence[str], options: Options) -> Iterator[Rows]:
        """Read at least those of `columns` that the file has, in any spelling."""


def encoding_of(file: File, options: Options) -> str:
    """Return the encoding of the file's byte-order mark, else that of `--encoding`, else UTF-8."""
    if file.signature == foreign.ZIP_MAGIC:
        raise foreign.refusal(file.name, "zip")
    start = file.signature
    if file.compression:
        with FilePart(file, 0).open() as stream:
            start = stream.read(3)
    marked = json.detect_encoding(start[:3].ljust(3))  # in three bytes it looks for nothing but a mark
    name = codecs.lookup(options.encoding or marked).name if marked == "utf-8" else marked
    return UTF8 if name == "utf-8" else name


def is_one_look(file: File) -> bool:
    """Whether `file` is to be read whole, and is no larger than a look at the start of a file."""
    return not file.start and 0 < file.size <= min(HEAD_BYTES, PART_BYTES)


def can_cut(file: File, options: Options) -> bool:
    return not file.compression and encoding_of(file, options) == UTF8


def byte_ranges(
    file: File,
    options: Options,
    event_bytes: int,
    is_start: Callable[[list[bytes]], bool] = bool,
    is_end: Callable[[bytes], bool] = lambda line: True,
) -> list[FilePart]:
    """Cut a large plain file between lines, where `is_end` accepts the line above and `is_start` those below.

    It gets enough parts to share among cores, if each has from STRETCH_BYTES to PART_BYTES.
    """
    if not can_cut(file, options):
        return [FilePart.whole(file, event_bytes)]
    cuts = {file.start, file.size}  # what is appended meanwhile is left for the next update
    size = min(PART_BYTES, max(1, (file.size - file.start) // _WANTED_PARTS // STRETCH_BYTES) * STRETCH_BYTES)
    for offset in range(file.start + size, file.size - size // 2, size):
        with file.open() as whole:
            lines = whole.read_at(HEAD_BYTES, offset).split(b"\n")[:-1]
        for at, line in enumerate(lines):
            offset += len(line) + 1
            if is_end(line) and is_start(lines[at + 1 : at + 33]):
                cuts.add(offset)
                break
    return [FilePart(file, (end - start) // event_bytes, start, end) for start, end in pairwise(sorted(cuts))]


def read_lines(
    part: FilePart, options: Options, block: int = BLOCK_BYTES, keeps_ends: bool = False
) -> Iterator[Rows]:
    """Read the lines that are not blank, as `as_lines` gives them."""
    number = 1
    with part.open_text(options) as stream:
        while text := stream.read(block):
            rest = stream.readline(limits.MAX_LINE)
            if len(rest) == limits.MAX_LINE:
                line = part.origin("Line").describe(number + text.count("\n"))
                raise InputError(
                    f"{line} is longer than the limit of {limits.MAX_LINE:,} characters. Check --format, "
                    "and that the file has line breaks."
                )
            lines = _split(text, rest, keeps_breaks=not keeps_ends)
            rows = Rows.starting(as_lines(lines, keeps_ends), part.origin("line"), number)
            yield rows.only(mask(pc.greater(pc.binary_length(rows.table["line"]), 0)))
            number += len(lines)


def _split(text: str, rest: str, keeps_breaks: bool) -> pa.Array:
    """Split `text` and the `rest` of its last line into lines. That copies nothing if it `keeps_breaks`."""
    both = pa.array([text, rest], TEXT)
    size = text_offsets(both)[-1]
    breaks = np.flatnonzero(text_bytes(both)[: size - 1] == ord("\n"))
    offsets = np.concatenate([[0], breaks + 1, [size]])
    lines = pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), both.buffers()[2]])
    return lines if keeps_breaks else pc.ascii_rtrim(lines, "\n")


def as_lines(texts: pa.Array, keeps_ends: bool = False) -> pa.Table:
    """Make the columns `line` and `indented`. A line is trimmed, or only at its start if `keeps_ends`."""
    indented = pc.or_(pc.starts_with(texts, " "), pc.starts_with(texts, "\t"))
    trim = pc.utf8_ltrim_whitespace if keeps_ends else pc.utf8_trim_whitespace
    return pa.table({"line": trim(texts), "indented": indented})


def first_lines(file: File, options: Options) -> Rows:
    blocks = read_lines(FilePart(file, 0), options, HEAD_BYTES)
    none = Rows.starting(pa.table({"line": pa.array([], TEXT)}), Origin(file.name))
    return next(filter(len, blocks), none)
