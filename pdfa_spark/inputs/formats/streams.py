"""Streams of bytes that Arrow does not offer: Hadoop's block compression, and a stream of given pieces."""

import io
from collections.abc import Iterator

import pyarrow as pa

HADOOP_CODECS = ("hadoop-snappy", "hadoop-lz4")
LZ4_MAGIC = b"\x04\x22\x4d\x18"

_LZ4_FRAME_START = LZ4_MAGIC + b"\x60\x70\x73"  # independent blocks of up to 4 MiB, with no checksums
_CHUNK_BYTES = 1 << 20
_MOST_CHUNK_BYTES = 64 << 20  # Hadoop writes 256 KiB, unless it is set otherwise


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, memoryview(b"")

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        """Read exactly `size` bytes, unless the pieces end first."""
        taken = []
        while size and (rest := self._rest or memoryview(next(self._pieces, b""))):
            taken.append(rest[:size] if size > 0 else rest)
            self._rest, size = rest[len(taken[-1]) :], size - len(taken[-1])
        return b"".join(taken)


def stream_of(pieces: Iterator[bytes]) -> pa.NativeFile:
    """Join `pieces` into one stream. None of them may be empty."""
    return pa.PythonFile(_Pieces(pieces), mode="r")


def chunks_between(stream: pa.NativeFile, start: int, end: int) -> Iterator[bytes]:
    """Yield the bytes from `start` up to `end` of a stream that cannot seek."""
    offset = 0
    while offset < end and (chunk := stream.read(min(_CHUNK_BYTES, end - offset))):
        if offset + len(chunk) > start:
            yield chunk[max(0, start - offset) :]
        offset += len(chunk)


def hadoop_chunks(stream: pa.NativeFile, codec: str) -> Iterator[bytes]:
    """Unpack a file in Hadoop's blocks. Each block has its size, and then packed chunks with theirs."""
    while start := stream.read(4):
        left = int.from_bytes(start, "big")
        while left > 0:
            size = int.from_bytes(stream.read(4), "big")
            if not 0 < size <= _MOST_CHUNK_BYTES or len(packed := stream.read(size)) < size:
                raise OSError("it is cut short, or is not compressed as Hadoop and Spark do it")
            chunk = _from_snappy(packed) if codec == "hadoop-snappy" else _from_lz4(packed)
            left -= len(chunk)
            if chunk:
                yield chunk


def _from_snappy(packed: bytes) -> bytes:
    size = 0
    for place, byte in enumerate(packed[:5]):  # it starts with its size, seven bits to a byte
        size |= (byte & 127) << 7 * place
        if byte < 128:
            break
    return pa.decompress(packed, min(size, _MOST_CHUNK_BYTES), "snappy", asbytes=True)


def _from_lz4(packed: bytes) -> bytes:
    """Unpack a bare LZ4 block. It does not tell its size, so it is wrapped in a frame."""
    frame = _LZ4_FRAME_START + len(packed).to_bytes(4, "little") + packed + bytes(4)
    return pa.CompressedInputStream(pa.BufferReader(frame), "lz4").read()
