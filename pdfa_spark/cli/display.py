"""Progress on standard error: a live line on a terminal, and plain log lines anywhere else."""

import logging
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from pdfa_spark.core import progress
from pdfa_spark.core.progress import logger

_SECONDS_BETWEEN_SHARES = 5.0


def printable(text: str) -> str:
    """Escape control characters, so that text from a log cannot move the cursor or change colours."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def is_quiet() -> bool:
    """Whether --quiet was given."""
    return not logger.isEnabledFor(logging.INFO)


def tell(text: str, *, err: bool = True) -> None:
    """Say what a command did, unless --quiet was given."""
    if not is_quiet():
        progress.make_way()
        click.echo(printable(text), err=err)


def print_json(result: object, indent: int | None = 2) -> None:
    """Print a result on standard output."""
    from pdfa_spark.storage.manifest import to_json

    progress.make_way()
    click.echo(to_json(result, indent=indent))


def _line(record: logging.LogRecord) -> str:
    text = printable(logging.Formatter().format(record))
    return f"Warning: {text}" if record.levelno >= logging.WARNING else text


class LogLines(logging.Handler):
    """One line for each record, with the time. Updates of progress are shown every few seconds at most."""

    def __init__(self) -> None:
        super().__init__()
        self._last_share = 0.0
        self._last_phase = ""

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "phase"):
            is_repeat, self._last_phase = _line(record) == self._last_phase, _line(record)
            if is_repeat:
                return
        done = getattr(record, "done", None)
        if done is None:
            self._last_share = 0.0
        elif done < 1 and record.created - self._last_share < _SECONDS_BETWEEN_SHARES:
            return
        else:
            self._last_share = record.created
        print(time.strftime("%Y-%m-%d %H:%M:%S"), _line(record), file=sys.stderr, flush=True)


class LiveLine(logging.Handler):
    """The current phase and how far it has come. The line is gone between phases, when results print."""

    def __init__(self) -> None:
        super().__init__()
        self._phases: list[str] = []
        self._started = time.monotonic()
        self._bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        if self._bar and hasattr(record, "done"):
            self._show(f"{self._phases[-1]}: {_line(record)}", record.done)
        elif hasattr(record, "phase"):
            self._phases.append(_line(record))
            self._show(self._phases[-1])
        elif self._bar:
            self._bar.console.print(_line(record), markup=False, highlight=False, emoji=False, soft_wrap=True)
        elif not (self._phases and hasattr(record, "done")):
            print(_line(record), file=sys.stderr, flush=True)

    def phase_ended(self) -> None:
        del self._phases[-1:]
        if self._phases and self._bar:
            self._show(self._phases[-1])
        else:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _show(self, text: str, done: float | None = None) -> None:
        if self._bar is None:
            from rich import console
            from rich import progress as bars

            self._bar = bars.Progress(
                bars.SpinnerColumn(),
                bars.TextColumn("{task.description}", markup=False),
                bars.BarColumn(20),
                bars.TaskProgressColumn(),
                bars.TimeElapsedColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.start()
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        self._bar.add_task(text, total=None if done is None else 1, completed=done or 0)
        self._bar.tasks[0].start_time = self._started


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show what the `pdfa_spark` logger says, for the length of one command."""
    handler = LiveLine() if sys.stderr.isatty() else LogLines()
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    token = progress.display.set(handler) if isinstance(handler, LiveLine) else None
    try:
        yield
    finally:
        handler.close()
        if token:
            progress.display.reset(token)
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
