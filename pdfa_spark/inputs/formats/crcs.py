"""Compute the CRCs of a file's bytes while a reader reads them, so that a checksum takes no second read."""

import io
import os
import re
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from pdfa_spark.inputs.columns.names import spelled

STRETCH_BYTES = 8 << 20  # saved checksums depend on it

ByteRange = tuple[int, int]  # its first byte, and the byte after its last


def stretches_of(start: int, end: int) -> list[ByteRange]:
    """Cut a range of bytes into stretches, each of which gets a CRC."""
    return [(first, min(end, first + STRETCH_BYTES)) for first in range(start, end, STRETCH_BYTES)]


def column_stretches(
    metadata: pq.FileMetaData, groups: Iterable[int], columns: Sequence[str]
) -> list[ByteRange]:
    """List the stretches of a Parquet file that hold `columns` in the row groups `groups`."""
    paths = [re.sub(r"\.list\.\w+$", "", column.path) for column in metadata.schema]
    used = [at for at, path in enumerate(paths) if spelled(path, columns)]
    stretches = []
    for chunk in (metadata.row_group(group).column(at) for group in groups for at in used):
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        stretches += stretches_of(start, start + chunk.total_compressed_size)
    return stretches


def watched(
    file: pa.NativeFile, stretches: list[ByteRange], crcs: dict[ByteRange, int] | None
) -> pa.NativeFile:
    """Wrap `file`, so that the CRC of each of `stretches` is put in `crcs` once its last byte is read."""
    return file if crcs is None else pa.PythonFile(_WatchedFile(file, sorted(stretches), crcs), mode="r")


class _WatchedFile(io.RawIOBase):
    def __init__(self, file: pa.NativeFile, stretches: list[ByteRange], crcs: dict[ByteRange, int]) -> None:
        self._file, self._stretches, self._crcs, self._position = file, stretches, crcs, 0
        self._progress: dict[
            ByteRange, tuple[int, int]
        ] = {}  # the next byte of each, and the CRC up to there

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = self._file.seek(offset, whence)
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1) -> bytes:
        offset, data = self.tell(), self._file.read(None if size < 0 else size)
        self._position += len(data)
        at = bisect_right(self._stretches, offset, key=lambda stretch: stretch[1])
        while at < len(self._stretches) and self._stretches[at][0] < self._position:
            self._advance(self._stretches[at], offset, memoryview(data))
            at += 1
        return data

    def _advance(self, stretch: ByteRange, offset: int, data: memoryview) -> None:
        """Extend the CRC of `stretch` by `data`, which was read at `offset`."""
        start, end = stretch
        reached, crc = self._progress.get(stretch, (start, 0))
        if reached < offset:  # a part starts at a line break, a few bytes into its first stretch
            self._file.seek(reached)
            reached, crc = offset, zlib.crc32(self._file.read(offset - reached), crc)
            self._file.seek(self._position)
        new = data[reached - offset : end - offset]
        self._progress[stretch] = reached, crc = reached + len(new), zlib.crc32(new, crc)
        if reached == end:
            self._crcs[stretch] = crc
