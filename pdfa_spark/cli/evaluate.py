"""The evaluate command."""

from typing import Any

import click

from pdfa_spark.cli.input_options import input_options
from pdfa_spark.cli.wording import cut_cases

_COUNTS = """\
Traces          {traces:,}
Events          {events:,} ({new_events:,} of kinds that the model never saw)"""
_AVERAGES = """\
Bits per event  {bits_per_event:.4f}
Perplexity      {perplexity:.4f}
Accuracy        {accuracy:.2%} of next events guessed right"""
_WITH_RULES = """\
With its rules  {bits_per_event_with_attributes:.4f} bits per event, and {accuracy_with_attributes:.2%} \
guessed right"""


@click.command("evaluate")
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@input_options
def command(model: str, inputs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Measure how well a model predicts a log."""
    from pdfa_spark.questions.evaluation import evaluate
    from pdfa_spark.storage.manifest import to_json
    from pdfa_spark.storage.store import load_model

    result = evaluate(load_model(model), list(inputs), **options)
    lines = [_COUNTS.format(**result)]
    if result["traces"]:
        lines.append(_AVERAGES.format(**result))
        if result.bits_per_event_with_attributes != result.bits_per_event:
            lines.append(_WITH_RULES.format(**result))
    lines += cut_cases(result, "The missing starts and ends are not counted.")
    click.echo(to_json(result) if as_json else "\n".join(lines))
