"""Items that the embedded engine holds on to: in memory up to a limit, then in a temporary file."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from typing import IO, Any, TypeVar

T = TypeVar("T")

MEMORY_BYTES = 640 << 20


class Spool:
    def __init__(self, memory: int = MEMORY_BYTES) -> None:
        self._room = memory
        self._lock = threading.RLock()  # an item may be collected while another is written
        self._file: IO[bytes] | None = None

    def put(self, item: T) -> Callable[[], T]:
        """Hold an item; returns the function that gives it back. Its room is free once that is dropped."""

        def fetch() -> T:
            return item

        size = getattr(item, "nbytes", 0)
        with self._lock:
            if size <= self._room:
                self._room -= size
                weakref.finalize(fetch, self._free, size)
                return fetch
            # The file has no name, so that not even a killed process leaves it behind.
            file = self._file = self._file or tempfile.TemporaryFile(prefix="pdfa-spark-")  # noqa: SIM115
            position = file.seek(0, 2)
            pickle.dump(item, file, protocol=5)
        return lambda: self._read(file, position)

    def _free(self, size: int) -> None:
        with self._lock:
            self._room += size

    def _read(self, file: IO[bytes], position: int) -> Any:
        with self._lock:
            file.seek(position)
            return pickle.load(file)

    def close(self) -> None:
        if self._file:
            self._file.close()
