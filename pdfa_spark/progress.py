"""Named phases and progress of a run, sent to the `pdfa_spark` logger."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("pdfa_spark")
current_phase: ContextVar[str] = ContextVar("current_phase", default="pdfa-spark")


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Name a stretch of work. Spark jobs take the name, and its closing record carries `seconds`."""
    logger.info(name, extra={"phase": name})
    token = current_phase.set(name)
    started = time.perf_counter()
    try:
        yield
    finally:
        current_phase.reset(token)
    seconds = time.perf_counter() - started
    logger.debug("%s took %.2f s", name, seconds, extra={"phase": name, "seconds": seconds})


def status(message: str, done: float | None = None) -> None:
    """Say how far the work has come; `done` is a share from 0 to 1."""
    logger.info("%s", message, extra={"done": done})
