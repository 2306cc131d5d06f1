"""Running a whole process for its wall time and peak memory."""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

PRODUCT = Path(sys.executable).with_name("pdfa-spark")
SPARK = ("--master", "local[2]")


class Run(NamedTuple):
    seconds: float
    mebibytes: float  # peak resident memory of the process itself: on Spark, of the driver's Python
    out: str


def measure(
    *command: object, cwd: Path | None = None, env: dict[str, str] | None = None, limit: float = 1800
) -> Run:
    """Raises TimeoutError after `limit` seconds."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=err, cwd=cwd, env=env)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            if time.perf_counter() - started > limit:
                process.kill()
                raise TimeoutError(command)
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if process.returncode:
            print(err.read()[-3000:], file=sys.stderr)
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return Run(seconds, peak / 2**20, out.read())


def product(*arguments: object) -> Run:
    return measure(PRODUCT, *arguments)


def best_of(times: int, *command: object) -> Run:
    return min(measure(*command) for _ in range(times))
