"""A command as a job for `spark-submit`, with its options on the command line or in a JSON file."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pdfa_spark.cli.failures import BAD_INPUT
from pdfa_spark.cli.main import command_named, main


def run_job(name: str, arguments: Sequence[str] | None = None) -> None:
    """Run the command `name`. With `--config FILE`, the file gives whatever the command line does not."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config")
    known, rest = parser.parse_known_args(arguments)
    # `spark-submit --remote` starts no local JVM, so the engine `auto` would not choose Spark.
    defaults = {"engine": "spark"} if "SPARK_REMOTE" in os.environ else {}
    try:
        defaults |= _settings(known.config, command_named(name)) if known.config else {}
    except (OSError, ValueError) as error:
        click.echo(f"Error: Cannot use the settings in {known.config}: {error}", err=True)
        sys.exit(BAD_INPUT)
    main([name, *rest], {name: defaults})


def _settings(path: str, command: click.Command) -> dict[str, Any]:
    """Read the config file. Its keys are the command's long options and its arguments, in lower case."""
    given = json.loads(Path(path).read_bytes())
    if not isinstance(given, dict):
        raise ValueError("it must hold one JSON object.")
    parameters = {_key(parameter): parameter for parameter in command.params}
    settings = {}
    for key, value in given.items():
        if (parameter := parameters.get(key.replace("_", "-"))) is None:
            raise ValueError(f'there is no setting "{key}". The settings are: {", ".join(parameters)}.')
        many = parameter.multiple or parameter.nargs == -1
        settings[str(parameter.name)] = [value] if many and not isinstance(value, list) else value
    return settings


def _key(parameter: click.Parameter) -> str:
    if isinstance(parameter, click.Argument):
        return "inputs" if parameter.nargs == -1 else parameter.human_readable_name.lower()
    return max(parameter.opts, key=len).lstrip("-")
