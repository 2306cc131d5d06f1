"""Named phases and progress of a run, sent to the `pdfa_spark` logger."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("pdfa_spark")
current_phase: ContextVar[str] = ContextVar("current_phase", default="pdfa-spark")


_timings: ContextVar[tuple[dict[str, float], ...]] = ContextVar("timings", default=())


@contextmanager
def timings() -> Iterator[dict[str, float]]:
    """The seconds of each phase that ends within the block, by name. Phases of one name add up."""
    seconds: dict[str, float] = {}
    token = _timings.set((*_timings.get(), seconds))
    try:
        yield seconds
    finally:
        _timings.reset(token)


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
    for record in _timings.get():
        record[name] = round(record.get(name, 0.0) + seconds, 3)
    logger.debug("%s took %.2f s", name, seconds, extra={"phase": name, "seconds": seconds})


def status(message: str, done: float | None = None) -> None:
    """Say how far the work has come; `done` is a share from 0 to 1."""
    logger.info("%s", message, extra={"done": done})
