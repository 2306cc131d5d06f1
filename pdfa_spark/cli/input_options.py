"""The options that say how an input is read, the same on every command."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import click

from pdfa_spark.inputs.keywords import MEANINGS

F = TypeVar("F", bound=Callable[..., Any])

_METAVARS = {
    "format": "FORMAT",
    "table": "NAME",
    "columns": "NAMES",
    "query": "SQL",
    "case": "COLUMN",
    "event": "COLUMN",
    "time": "COLUMN",
    "time_format": "FORMAT",
    "time_zone": "ZONE",
    "days_off": "LIST",
    "trace": "COLUMN",
    "message": "COLUMN",
    "templates": "FILE",
    "header": "PATTERN",
    "gap": "DURATION",
    "window": "SIZE",
    "stride": "SIZE",
    "where": "SQL",
    "cases_where": "SQL",
    "distinct": "COLUMN",
    "now": "TIME",
    "delimiter": "CHARACTER",
    "encoding": "NAME",
}
_REPEATABLE = ("case", "event", "time", "header")
_FLAGS = {
    "keep_secrets": "--keep-secrets/--no-keep-secrets",
    "allow_empty": "--allow-empty",
    "complete": "--complete",
    "skip_bad_rows": "--skip-bad-rows/--no-skip-bad-rows",
}


def input_options(command: F) -> F:
    """Add the input and engine options. They arrive as the keywords of `InputOptions`, None if not given."""
    command = engine_options(command)
    for name, flags in reversed(_FLAGS.items()):
        command = click.option(flags, is_flag=True, default=None, help=MEANINGS[name])(command)
    for name, metavar in reversed(_METAVARS.items()):
        flag, repeats = f"--{name.replace('_', '-')}", name in _REPEATABLE
        option = click.option(flag, metavar=metavar, help=MEANINGS[name], multiple=repeats, callback=_or_none)
        command = option(command)
    return command


def attributes_option(text: str) -> Callable[[F], F]:
    """Add --attributes, with the help `text`."""
    return click.option("--attributes", metavar="COLUMNS", multiple=True, callback=_or_none, help=text)


def keep_option(command: F) -> F:
    """Add --keep."""
    return click.option(
        "--keep", metavar="COLUMNS", multiple=True, help="Columns of the input to add to each row (a,b)."
    )(command)


def rows_option(command: F) -> F:
    """Add --rows."""
    text = "A row for each case, or for each event.  [default: cases]"
    return click.option("--rows", type=click.Choice(["cases", "events"]), default="cases", help=text)(command)


def summary_option(command: F) -> F:
    """Add --json, to a command that otherwise prints rows."""
    text = "Print the summary as one JSON object. Rows are then written only with -o."
    return click.option("--json", "as_json", is_flag=True, help=text)(command)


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
    command = click.option("--master", metavar="URL", help=MEANINGS["master"])(command)
    return click.option(
        "--engine",
        type=click.Choice(["auto", "embedded", "spark"]),
        default="auto",
        help=MEANINGS["engine"],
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
