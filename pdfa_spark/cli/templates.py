"""The templates command."""

import json
from typing import Any

import click

from pdfa_spark.cli.display import printable
from pdfa_spark.cli.input_options import input_options

_SHOWN_CHARACTERS = 300


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON lines: template, count and example.")
@input_options
def command(inputs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """List the templates of a raw log, with counts and an example.

    To correct some, save the list, edit it, and give it to any command as --templates FILE.
    """
    from pdfa_spark.core.progress import phase
    from pdfa_spark.inputs.messages.corrections import COMMENT
    from pdfa_spark.questions.templates import templates

    with phase("Mining templates"):
        found = templates(inputs, **options)
    for row in found.to_pylist():
        if as_json:
            click.echo(json.dumps(row))
            continue
        count, example = row["count"], " ".join(row["example"].split())[:_SHOWN_CHARACTERS]
        indent = " " * row["template"].startswith(COMMENT)
        click.echo(printable(f"{COMMENT} {count:,} line{'s' * (count > 1)}, such as: {example}"))
        click.echo(printable(f"{indent}{row['template']}\n"))
