"""What identifies a file or a table, so that it is recognised later under any name."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from operator import itemgetter

import pyarrow.parquet as pq

from pdfa_spark.engines.dataset import Engine
from pdfa_spark.engines.shuffle import count_tasks
from pdfa_spark.inputs.formats.crcs import ByteRange, column_stretches, stretches_of
from pdfa_spark.inputs.formats.file import File, reading
from pdfa_spark.inputs.rows import Crcs

OPENING_BYTES = 1024  # a shorter file may start another by chance
_END_BYTES = 128 << 10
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


def checksums(engine: Engine, files: Sequence[File], columns: Sequence[str], known: Crcs = ()) -> list[str]:
    """Compute the checksum of each file up to its `size`; of a Parquet file, that of `columns`.

    The stretches whose CRCs are not `known` are read on the engine.
    """
    with ThreadPoolExecutor(8) as threads:
        by_file = list(zip(files, threads.map(partial(_stretches, columns=columns), files), strict=True))
    crcs = dict(known)
    unread = [(file, each) for file, own in by_file for each in own if (file.name, *each) not in crcs]
    if unread:
        tasks = count_tasks(sum(end - start for _, (start, end) in unread), engine.count_cores(), _TASK_BYTES)
        shares = [unread[len(unread) * at // tasks : len(unread) * (at + 1) // tasks] for at in range(tasks)]
        crcs.update(chain(*engine.distribute(shares).map(lambda share: list(_crcs(share))).gather()))
    return [_hash(repr([crcs[(file.name, *each)] for each in own]).encode()) for file, own in by_file]


def _stretches(file: File, columns: Sequence[str]) -> list[ByteRange]:
    if file.named_format != "parquet":
        return stretches_of(0, file.size)
    with reading(file.name):
        metadata = pq.read_metadata(file.path, filesystem=file.system)
    return column_stretches(metadata, range(metadata.num_row_groups), columns)


def _crcs(stretches: list[tuple[File, ByteRange]]) -> Iterator[tuple[tuple[str, int, int], int]]:
    for file, of_file in groupby(stretches, itemgetter(0)):
        with reading(file.name), file.system.open_input_file(file.path) as stream:
            for _, (start, end) in of_file:
                yield (file.name, start, end), zlib.crc32(stream.read_at(end - start, start))


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
