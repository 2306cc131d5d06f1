"""The report command."""

import os
from typing import Any

import click

from pdfa_spark.cli.display import tell
from pdfa_spark.cli.input_options import input_options


@click.command("report")
@click.argument("model")
@click.argument("inputs", metavar="[INPUT...]", nargs=-1)
@click.option(
    "-o", "--output", metavar="OUT", default="report.html", show_default=True, help="The .html file to write."
)
@click.option("--compare", metavar="MODEL", help="A second model: show what changed, as diff finds it.")
@click.option("--title", help="The heading of the page. By default, the model's name.")
@click.option(
    "--false-alarm-rate", type=float, metavar="R", help="The share of normal traces to flag, as in score."
)
@click.option("--running", is_flag=True, help="The traces may still be running: do not judge their ends.")
@input_options
def command(model: str, inputs: tuple[str, ...], output: str, title: str | None, **options: Any) -> None:
    """Draw a model as a web page, with the anomalies in any INPUT."""
    from pdfa_spark.api import load
    from pdfa_spark.core.files import shown
    from pdfa_spark.questions.diff.diff import is_model

    if inputs and not options["compare"] and is_model(inputs[0]):  # `report OLD NEW`, like `diff OLD NEW`
        options["compare"], inputs = inputs[0], inputs[1:]
    title = title or os.path.basename(shown(model).rstrip("/"))
    load(model).report(output, list(inputs) or None, title=title, **options)
    tell(f"Wrote {shown(output)}. Open it in a browser.")
