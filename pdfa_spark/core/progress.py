"""Named phases and progress of a run, sent to the `pdfa_spark` logger."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol


class Display(Protocol):
    """What a terminal's live line needs to be told, beyond the log records."""

    def phase_ended(self) -> None: ...

    def close(self) -> None: ...


logger = logging.getLogger("pdfa_spark")
current_phase: ContextVar[str] = ContextVar("current_phase", default="working")
display: ContextVar[Display | None] = ContextVar("display", default=None)
_is_unannounced = ContextVar("is_unannounced", default=False)
_timings: ContextVar[tuple[dict[str, float], ...]] = ContextVar("timings", default=())
_warnings: ContextVar[tuple[list[str], ...]] = ContextVar("warnings", default=())


@contextmanager
def unannounced() -> Iterator[None]:
    """Report no phase and no status from this block: it is a detail of other work."""
    token = _is_unannounced.set(True)
    try:
        yield
    finally:
        _is_unannounced.reset(token)


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Name a stretch of work. Spark jobs take the name, and its closing record carries `seconds`."""
    if _is_unannounced.get():
        yield
        return
    logger.info(name, extra={"phase": name})
    token = current_phase.set(name)
    started = time.perf_counter()
    try:
        yield
    finally:
        current_phase.reset(token)
        if shown := display.get():
            shown.phase_ended()
    seconds = time.perf_counter() - started
    for record in _timings.get():
        record[name] = round(record.get(name, 0.0) + seconds, 3)
    logger.debug("%s took %.2f s", name, seconds, extra={"seconds": seconds})


def status(message: str, done: float | None = None) -> None:
    """Say how far the work has come; `done` is a share from 0 to 1."""
    if not _is_unannounced.get():
        logger.info("%s", message, extra={"done": done})


def make_way() -> None:
    """Take the live line off the terminal, because results are about to print there."""
    if shown := display.get():
        shown.close()


@contextmanager
def timings() -> Iterator[dict[str, float]]:
    """Record the seconds of each phase that ends within the block, by name. Phases of one name add up."""
    seconds: dict[str, float] = {}
    token = _timings.set((*_timings.get(), seconds))
    try:
        yield seconds
    finally:
        _timings.reset(token)


def warn(message: str, *arguments: object) -> None:
    """Log a warning, and keep it for the run's summary, whatever the logger's level is."""
    text = message % arguments if arguments else message
    for texts in _warnings.get():
        if text not in texts:
            texts.append(text)
    logger.warning("%s", text, stacklevel=2)


@contextmanager
def logged_warnings() -> Iterator[list[str]]:
    """Collect the text of each warning that this thread gives within the block."""
    texts: list[str] = []
    token = _warnings.set((*_warnings.get(), texts))
    try:
        yield texts
    finally:
        _warnings.reset(token)


def announce_compiling() -> None:
    """From now on, say so the first time that numba compiles one of our kernels and does not load it."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, started: Any) -> None:
            if not self.said and started.data["dispatcher"].py_func.__module__.startswith("pdfa_spark."):
                self.said = True
                logger.info("Compiling kernels. This takes some seconds, and later runs reuse them.")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
