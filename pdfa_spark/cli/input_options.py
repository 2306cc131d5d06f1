"""The options that say how an input is read, the same on every command."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

from pdfa_spark.inputs.options import FORMATS

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = (
    ("--format", "FORMAT", f"Where the name does not tell: {', '.join(FORMATS)}."),
    ("--case", "COLUMN", "The case: a column, several (a,b), or a pattern over a log line or message."),
    ("--event", "COLUMN", "The event: a column, several (a,b), or an XES classifier."),
    ("--time", "COLUMN", "The time or step number. In a,b ties go by b; none keeps the file's order."),
    ("--time-format", "FORMAT", "day-first, month-first, year-first, a pattern (%d/%m/%Y) or a unit (ms)."),
    ("--trace", "COLUMN", "A column that holds whole traces as arrays."),
    ("--message", "COLUMN", "A column of free text, whose templates become the events."),
    ("--templates", "FILE", "Templates of your own, which come before the mined ones."),
    ("--header", "PATTERN", "The header of raw log lines, where the learned one is wrong; or none."),
    ("--gap", "DURATION", "Cut a case wherever it pauses for longer than this, such as 30m."),
    ("--window", "SIZE", "Cut into windows of so many events (100), or of a duration (5m)."),
    ("--stride", "SIZE", "How far each window starts after the last. By default they do not overlap."),
    ("--where", "SQL", "Read only the rows, and partitions, that meet this condition."),
    ("--cases-where", "SQL", "Read the whole of each case that has a row that meets this condition."),
    ("--distinct", "COLUMN", "The id of a row, so that one that was delivered twice counts once."),
    ("--now", "TIME", "The moment at which the input was taken. Cases may still be open then."),
    ("--delimiter", "CHARACTER", "Between CSV fields, if not a comma, semicolon, tab or bar."),
    ("--encoding", "NAME", "Of text files, if not UTF-8 and with no byte-order mark."),
)
_REPEATABLE = ("--case", "--event", "--time", "--header")


def input_options(command: F) -> F:
    """Add the input and engine options. They arrive as keywords that `open_log` takes, None if not given."""
    command = click.option(
        "--skip-bad-rows/--no-skip-bad-rows",
        default=None,
        help="Leave out rows that are broken or lack a case, event or time, and count them.",
    )(engine_options(command))
    command = click.option(
        "--complete",
        is_flag=True,
        default=None,
        help="Every case is whole: none began earlier or is still open.",
    )(command)
    command = click.option(
        "--allow-empty",
        is_flag=True,
        default=None,
        help="An input that is missing, or has no rows, is no error.",
    )(command)
    command = click.option(
        "--keep-secrets/--no-keep-secrets",
        default=None,
        help="Leave passwords, tokens and e-mail addresses in messages unmasked.",
    )(command)
    for name, metavar, text in reversed(_OPTIONS):
        repeats = name in _REPEATABLE
        command = click.option(name, metavar=metavar, help=text, multiple=repeats, callback=_or_none)(command)
    return command


def attributes_option(text: str) -> Callable[[F], F]:
    """Add --attributes, with this help."""
    return click.option("--attributes", metavar="COLUMNS", multiple=True, callback=_or_none, help=text)


def keep_option(command: F) -> F:
    """Add --keep."""
    return click.option(
        "--keep", metavar="COLUMNS", multiple=True, help="Columns of the input to add to each row (a,b)."
    )(command)


def state_options(command: F) -> F:
    """Add --state and --timeout."""
    command = click.option(
        "--timeout",
        metavar="DURATION",
        help="With --state: drop a case that is silent this long.  [default: 30d, or more for long waits]",
    )(command)
    return click.option(
        "--state", metavar="DIR", help="Carry open cases from run to run in this folder. It holds case ids."
    )(command)


def redo_option(command: F) -> F:
    """Add --redo."""
    return click.option(
        "--redo", is_flag=True, help="With --state: this input and its --now replace those of the last run."
    )(command)


def engine_options(command: F) -> F:
    """Add --engine and --master."""
    command = _with_spark_started(command)
    command = click.option("--master", metavar="URL", help="A Spark master, such as local[4].")(command)
    return click.option(
        "--engine",
        type=click.Choice(["auto", "embedded", "spark"]),
        default="auto",
        help="Auto means Spark under spark-submit, with --master or for a catalog table.",
    )(command)


def _with_spark_started(command: Any) -> Any:
    @wraps(command)
    def run(**options: Any) -> None:
        from pdfa_spark.engines.choice import start_spark_if_asked

        start_spark_if_asked(options["engine"], options["master"])
        command(**options)

    return run


def _or_none(context: click.Context, option: click.Parameter, value: Any) -> Any:
    return None if value == () else value
