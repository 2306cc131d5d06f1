"""The `pdfa-spark` program: the command, in a process that is tuned for one short job."""

import ctypes
import gc
import os
import sys

from pdfa_spark.cli.main import main
from pdfa_spark.core.cores import usable_cores

# From glibc's malloc.h.
M_MXFAST, M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD, M_ARENA_MAX = 1, -1, -2, -3, -8


class _PandasOnlyForSpark:
    """Arrow would import pandas, where it is installed, just to ask whether a list is a Series."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas" and "pyspark" not in sys.modules:
            raise ModuleNotFoundError("pandas is loaded only with Spark", name=name)


def _share_heaps() -> None:
    """Let Arrow and NumPy, and threads that follow one another, reuse freed memory. It lowers the peak."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(M_ARENA_MAX, usable_cores())  # with fewer, XML parsers wait for each other
        libc.mallopt(M_MXFAST, 0)  # their many small blocks are joined faster at once than later
        # Freed arrays stay in the heap for the next batch, since the system must zero each new page.
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 256 << 20)
        libc.mallopt(M_TOP_PAD, 64 << 20)


def program() -> None:
    sys.meta_path.insert(0, _PandasOnlyForSpark())
    gc.set_threshold(500_000)  # imports make many objects and little garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and no matrix here is large
    _share_heaps()
    try:
        main()
    finally:
        gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    program()
