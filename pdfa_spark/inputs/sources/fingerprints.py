"""What identifies a file or a table, so that it is recognised later under any name."""

import hashlib
import re
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import pyarrow.parquet as pq

from pdfa_spark.engines.dataset import Engine
from pdfa_spark.engines.shuffle import count_tasks
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.formats.file import File, reading

OPENING_BYTES = 1024  # a shorter file may start another by chance
_END_BYTES = 128 << 10
_STRETCH_BYTES = 8 << 20
_TASK_BYTES = 1 << 30


@dataclass(frozen=True)
class Fingerprint:
    address: str
    content: str  # a hash of its length and its ends; a catalog table has none
    filter: str = ""  # the condition that chose the rows that were read
    table: str = ""  # the identity of the lake or catalog table that it is, or belongs to
    size: int = 0  # of a file, in bytes
    opening: str = ""  # a hash of the file's first bytes
    partition: tuple[str, ...] = ()  # such as ("day=3",)
    checksum: str = ""  # of a file whose ends are not all of it
    stamp: str = ""  # a hash of such a file's size and time of change; while that stays, so does the checksum

    @property
    def name(self) -> str:
        return f"{self.address} where {self.filter}" if self.filter else self.address


def fingerprint_of(file: File) -> Fingerprint:
    """Hash the file's length and both of its ends, so a large file costs no more than a small one."""
    with reading(file.name), file.system.open_input_file(file.path) as stream:
        start = stream.read_at(min(file.size, _END_BYTES), 0)
        end_length = min(file.size - len(start), _END_BYTES)
        end = stream.read_at(end_length, file.size - end_length) if end_length else b""
        changed = file.system.get_file_info(file.path).mtime_ns if has_middle(file) else None
    return Fingerprint(
        file.address,
        _hash(b"%d %b%b" % (file.size, start, end)),
        size=file.size,
        opening=_hash(start[:OPENING_BYTES]),
        partition=tuple(f"{name}={value}" for name, value in file.partition.items()),
        stamp=_hash(b"%d %d" % (file.size, changed)) if changed else "",
    )


def has_middle(file: File) -> bool:
    """Whether it has bytes between the two ends that `fingerprint_of` hashes."""
    return file.size > 2 * _END_BYTES


class _Stretch(NamedTuple):
    owner: int  # the number of the file
    file: File
    start: int
    length: int


def checksums(engine: Engine, files: Sequence[File], columns: Sequence[str]) -> list[str]:
    """Checksum each file up to its `size`, on the engine. Of a Parquet file, only `columns` are read."""
    if not files:
        return []
    with ThreadPoolExecutor(8) as threads:
        spans = threads.map(partial(_spans, columns=columns), files)
    stretches = [
        _Stretch(owner, files[owner], start, min(_STRETCH_BYTES, end - start))
        for owner, of_file in enumerate(spans)
        for first, end in of_file
        for start in range(first, end, _STRETCH_BYTES)
    ]
    tasks = count_tasks(sum(each.length for each in stretches), engine.count_cores(), _TASK_BYTES)
    shares = [
        stretches[len(stretches) * at // tasks : len(stretches) * (at + 1) // tasks] for at in range(tasks)
    ]
    sums: list[list[int]] = [[] for _ in files]
    for found in engine.distribute(shares).map(lambda share: list(_crcs(share))).gather():
        for owner, crc in found:
            sums[owner].append(crc)
    return [_hash(repr(each).encode()) for each in sums]


def _spans(file: File, columns: Sequence[str]) -> list[tuple[int, int]]:
    """The ranges of bytes that hold `columns`."""
    if file.named_format != "parquet":
        return [(0, file.size)]
    with reading(file.name):
        metadata = pq.read_metadata(file.path, filesystem=file.system)
    paths = [re.sub(r"\.list\.\w+$", "", column.path) for column in metadata.schema]
    used = [at for at, path in enumerate(paths) if spelled(path, columns)]
    chunks = [metadata.row_group(group).column(at) for group in range(metadata.num_row_groups) for at in used]
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    return [(start, start + chunk.total_compressed_size) for start, chunk in zip(starts, chunks, strict=True)]


def _crcs(stretches: list[_Stretch]) -> Iterator[tuple[int, int]]:
    for _, (first, *rest) in groupby(stretches, attrgetter("owner")):
        file = first.file
        with reading(file.name), file.system.open_input_file(file.path) as stream:
            for each in (first, *rest):
                yield each.owner, zlib.crc32(stream.read_at(each.length, each.start))


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
