"""The compare command."""

from typing import Any

import click

from pdfa_spark.cli.display import printable
from pdfa_spark.cli.input_options import input_options
from pdfa_spark.cli.wording import percent, way

_VERDICTS = {
    "distinct": "Distinct: the two logs come from different sources.",
    "equal": "Equal: no prefix differs in probability by {mu:g} or more.",
    "unknown": "Unknown: these traces neither show a difference nor rule out one of {mu:g}.",
}

_TEXT = """
Traces          {traces[0]:,} and {traces[1]:,}
Distance        {distance:.4f} between the samples
True distance   {low:.4f} to {high:.4f} ({test} test, δ = {delta:g})"""


@click.command("compare")
@click.argument("first", metavar="INPUT")
@click.argument("second", metavar="INPUT")
@click.option(
    "--test",
    metavar="NAME",
    default="bootstrap",
    show_default=True,
    help="The similarity test: paper, uniform, bootstrap or sketch.",
)
@click.option("--mu", type=float, help="The smallest prefix distance that matters.  [default: 0.1]")
@click.option("--delta", type=float, default=0.05, show_default=True, help="The chance of a wrong verdict.")
@click.option(
    "--outliers", type=float, default=0.0, help="Ignore a difference that this share of traces could cause."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@input_options
def command(first: str, second: str, as_json: bool, **options: Any) -> None:
    """Test whether two logs come from one source.

    This is the papers' similarity test. To see what changed, use diff.
    """
    from pdfa_spark.storage.manifest import to_json
    from pdfa_spark.theory.comparison import compare

    result = compare([first], [second], **options)
    text = (_VERDICTS[result["verdict"]] + _TEXT).format(**result)
    if witness := result["witness"]:
        events = printable(way(witness["events"], "<empty>")) + (
            ", as a whole trace" if witness["whole"] else ""
        )
        text += f"\nDiffers most    {events}: {percent(witness['first'])} and {percent(witness['second'])}"
    click.echo(to_json(result) if as_json else text)
