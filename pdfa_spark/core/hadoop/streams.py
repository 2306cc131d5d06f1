"""Hadoop's streams as Python files.

The bytes pass through a temporary file, a block at a time. py4j would turn them into text and back, which is
many times slower.
"""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pdfa_spark.core.hadoop.jvm import Hadoop, java_errors

_COPIER = "org.apache.commons.io.IOUtils"


class InputStream(io.RawIOBase):
    def __init__(self, hadoop: Hadoop, stream: Any, size: int) -> None:
        self._hadoop, self._stream, self._size, self._position = hadoop, stream, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (
            offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        )
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        with _relay(self._hadoop, "java.io.FileOutputStream") as (relay, sink):
            self._stream.seek(self._position)
            self._hadoop.java(_COPIER).copyLarge(self._stream, sink, 0, wanted)
            with relay.open("rb") as file:
                count = file.readinto(buffer)
        self._position += count
        return count

    def readall(self) -> bytes:
        rest = bytearray(max(0, self._size - self._position))
        return bytes(rest[: self.readinto(rest)])

    def close(self) -> None:
        if not self.closed:
            super().close()
            with java_errors():
                self._stream.close()


class OutputStream(io.RawIOBase):
    def __init__(self, hadoop: Hadoop, stream: Any) -> None:
        self._hadoop, self._stream, self._position = hadoop, stream, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        with _relay(self._hadoop, "java.io.FileInputStream") as (relay, source):
            count = relay.write_bytes(data)
            self._hadoop.java(_COPIER).copyLarge(source, self._stream)
        self._position += count
        return count

    def close(self) -> None:
        if not self.closed:
            super().close()
            with java_errors():
                self._stream.close()


@contextmanager
def _relay(hadoop: Hadoop, stream_class: str) -> Iterator[tuple[Path, Any]]:
    """Make an empty file that only this user can read. Yields its path, and a Java stream on it."""
    handle, path = tempfile.mkstemp(prefix="pdfa-spark-")
    os.close(handle)
    try:
        with java_errors():
            stream = hadoop.java(stream_class)(path)
            try:
                yield Path(path), stream
            finally:
                stream.close()
    finally:
        os.remove(path)
