"""The options that say how an input is read, the same on every command."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def input_options(command: F) -> F:
    """Add the input and engine options. They arrive as keywords that `open_log` takes, None if not given."""
    options = [
        click.option("--format", help="The input's format, where its name does not tell."),
        click.option("--engine", type=click.Choice(["auto", "embedded", "spark"]), default="auto"),
        click.option("--master", help="A Spark master, such as local[4]."),
    ]
    for option in reversed(options):
        command = option(command)
    return command
