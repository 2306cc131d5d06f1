"""The command group, and its exit codes."""

import sys
from collections.abc import Sequence
from importlib import import_module

import click

from pdfa_spark.errors import InputError

# Each is a module of this package that defines `command`.
COMMANDS = (
    "demo", "traces", "learn", "info", "score", "evaluate", "predict",
    "sample", "diff", "analyze", "report", "export", "bounds",
)  # fmt: skip


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"pdfa_spark.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pdfa-spark")
def cli() -> None:
    """Learn a probabilistic automaton from event logs, and use it."""


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        cli(arguments, prog_name="pdfa-spark")
    except InputError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)
