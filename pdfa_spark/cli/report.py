"""The report command."""

import os
from typing import Any

import click

from pdfa_spark.cli.display import tell
from pdfa_spark.cli.input_options import attributes_option, input_options
from pdfa_spark.inputs.keywords import given_options, warn_of_input_options


@click.command("report")
@click.argument("model")
@click.argument("inputs", metavar="[INPUT...]", nargs=-1)
@click.option(
    "-o", "--output", metavar="OUT", default="report.html", show_default=True, help="The .html file to write."
)
@click.option("--compare", metavar="MODEL", help="A second model: show what changed, as diff finds it.")
@click.option("--title", help="The heading of the page. By default, the model's name.")
@click.option(
    "--false-alarm-rate",
    type=float,
    metavar="R",
    help="The share of normal traces to flag, as in score. With --compare, as in diff.",
)
@click.option("--running", is_flag=True, help="The traces may still be running: do not judge their ends.")
@attributes_option("Judge only these of the model's attributes (a,b), or none.  [default: all]")
@click.option(
    "--state", metavar="DIR", help="Judge as score does with this state, and chart its runs. It is only read."
)
@click.option("--timeout", metavar="DURATION", help="With --state: as in score.")
@input_options
def command(model: str, inputs: tuple[str, ...], output: str, title: str | None, **options: Any) -> None:
    """Draw a model as a web page, with the anomalies in any INPUT."""
    from pdfa_spark.core.files import shown
    from pdfa_spark.questions.diff.diff import is_model
    from pdfa_spark.questions.reporting import write_report
    from pdfa_spark.storage.store import load_model

    if inputs and not options["compare"] and is_model(inputs[0]):  # `report OLD NEW`, like `diff OLD NEW`
        options["compare"], inputs = inputs[0], inputs[1:]
    title = title or os.path.basename(shown(model).rstrip("/"))
    own = {name: options.pop(name) for name in ("compare", "false_alarm_rate", "running", "state", "timeout")}
    given = given_options(**options)
    if not inputs:
        warn_of_input_options(given)
    write_report(
        load_model(model), output, list(inputs) or None, title=title, model_path=model, **own, **given
    )
    tell(f"Wrote {shown(output)}. Open it in a browser.")
