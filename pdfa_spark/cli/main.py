"""The command group, and what surrounds every command: progress, signals, messages and exit codes."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

import click

from pdfa_spark.cli.display import printable, showing_progress
from pdfa_spark.cli.failures import describe
from pdfa_spark.core.progress import logger
from pdfa_spark.engines.session import stop_started

# Each is a module of this package that defines `command`.
COMMANDS = (
    "demo", "traces", "templates", "learn", "info", "score", "accept", "audit", "stream", "evaluate",
    "predict", "sample", "diff", "changes", "explain", "analyze", "report", "export", "bounds", "compare",
)  # fmt: skip


def _level_option(names: list[str], level: int, help: str) -> click.Option:
    def set_level(context: click.Context, option: click.Parameter, given: bool) -> None:
        if given:
            logger.setLevel(level)

    return click.Option(names, is_flag=True, expose_value=False, callback=set_level, help=help)


_LEVELS = [
    _level_option(["-q", "--quiet"], logging.WARNING, "Print only results, warnings and errors."),
    _level_option(["-v", "--verbose"], logging.DEBUG, "Show timings, Spark's own log and whole errors."),
]


@cache
def command_named(name: str) -> click.Command:
    command = import_module(f"pdfa_spark.cli.{name}").command
    command.params += _LEVELS
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return command_named(cmd_name) if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """click quotes an argument that it cannot use, which may be a URL with a password."""
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            from pdfa_spark.core.files import shown

            message = error.format_message()
            for argument in ctx.meta["arguments"]:
                for spelling in (argument, repr(argument)[1:-1]):
                    message = message.replace(spelling, shown(spelling))
            if message == error.format_message():
                raise
            raise click.UsageError(message, error.ctx) from None


@click.group(cls=_Commands, params=[*_LEVELS], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pdfa-spark")
def cli() -> None:
    """Learn a process from event logs, and find the cases that break it. To start, run demo."""


def main(arguments: Sequence[str] | None = None, defaults: Mapping[str, Any] | None = None) -> None:
    """Run one command and exit. `defaults` has, for each command, values that `arguments` leaves out."""
    with showing_progress(), _terminating_like_interrupt(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
        for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
            logging.getLogger(name).disabled = True  # pyspark 4 would log each error that it raises, as JSON
        try:
            cli(arguments, prog_name="pdfa-spark", default_map=defaults)
        except Exception as error:
            if (failure := describe(error)) is None:
                raise
            logger.debug("The whole error:", exc_info=error)
            click.echo(f"Error: {printable(failure[0])}", err=True)
            sys.exit(failure[1])
        finally:
            stop_started()


@contextmanager
def _terminating_like_interrupt() -> Iterator[None]:
    """Treat SIGTERM, which schedulers send, like Ctrl-C, so that temporary files and caches are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
