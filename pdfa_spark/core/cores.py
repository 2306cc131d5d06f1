"""How many cores this process may use, and sharing work among them."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

CGROUP = Path("/sys/fs/cgroup")
# The files that hold a container's CPU time per period, and that period: in cgroup v2, and in v1.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def usable_cores() -> int:
    """Count the cores that `taskset` leaves the process, up to its container's CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError):
            quota, period = " ".join((CGROUP / name).read_text() for name in names).split()
            if quota.isdigit():  # with no limit it is "max" or -1
                cores = min(cores, ceil(int(quota) / int(period)))
    return cores


def map_on_cores(function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    """Apply `function` to each item, on a thread for each core. It pays if the work is in compiled code."""
    with ThreadPoolExecutor(usable_cores()) as threads:
        return list(threads.map(function, items))
