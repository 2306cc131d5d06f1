"""One message and an exit code for each failure that is not a fault in this program."""

import errno
import re

from pdfa_spark.core.errors import InputError

BAD_INPUT, FAILED = 2, 1

_WRONG_PATHS = (
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENOENT,
    errno.EISDIR,
    errno.ENOTDIR,
    errno.ENAMETOOLONG,
)
_SPARK_ADVICE = {
    "ModuleNotFoundError": "Install pdfa-spark on the executors, or ship its environment with --archives.",
    "PYTHON_VERSION_MISMATCH": "Set PYSPARK_PYTHON to a Python of the driver's version.",
    "Cannot run program": "Set PYSPARK_PYTHON to the executors' Python.",
    "OutOfMemoryError": "Raise spark.executor.memory, or on a local master spark.driver.memory.",
    "No space left": "Free some room in spark.local.dir.",
}


def describe(error: Exception) -> tuple[str, int] | None:
    """Give the message and the exit code for `error`, or None if it should show its traceback."""
    if isinstance(error, InputError):
        return str(error), BAD_INPUT
    if type(error).__module__.startswith(("pyspark", "py4j")):
        return _describe_spark(str(error)), FAILED
    if isinstance(error, MemoryError):
        return "Out of memory. Lower --budget, or run on Spark or on a larger machine.", FAILED
    if not isinstance(error, OSError):
        return None
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full ({error}). Free some room, where the output goes and in TMPDIR.", FAILED
    if error.errno in _WRONG_PATHS:
        return f"{str(error).rstrip('.')}. Check the path and its permissions.", BAD_INPUT
    return str(error), FAILED


def _describe_spark(text: str) -> str:
    """Find the cause in Spark's nested stack traces: Python's last error, or else Java's. Add advice."""
    named = re.findall(r"^\s*(?:Caused by: |: )?([\w.]*(?:Error|Exception): .+)", text, re.MULTILINE)
    in_python = [line for line in named if not line.startswith(("org.", "java.", "py4j."))]
    cause = (in_python or named or [text.strip().split("\n")[0]])[-1][:600].rstrip(". ")
    advice = [advice for sign, advice in _SPARK_ADVICE.items() if sign in text]
    return f"Spark failed: {cause}. {(advice or ['Run with --verbose for all of the error.'])[0]}"
