"""The `pdfa-spark` program: the command, in a process that is tuned for one short job."""

import ctypes
import gc
import os
import sys

from pdfa_spark.cli.main import main

M_ARENA_MAX = -8  # from glibc's malloc.h


class _PandasOnlyForSpark:
    """Arrow would import pandas, where it is installed, just to ask whether a list is a Series."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas" and "pyspark" not in sys.modules:
            raise ModuleNotFoundError("pandas is loaded only with Spark", name=name)


def _use_one_heap() -> None:
    """Let Arrow, NumPy and all threads reuse each other's freed memory. It takes a third off the peak."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(M_ARENA_MAX, 1)


def program() -> None:
    sys.meta_path.insert(0, _PandasOnlyForSpark())
    gc.set_threshold(500_000)  # imports make many objects and little garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and no matrix here is large
    _use_one_heap()
    try:
        main()
    finally:
        gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    program()
