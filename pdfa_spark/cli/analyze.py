"""The analyze command."""

from collections.abc import Iterator
from typing import Any

import click

from pdfa_spark.cli.display import printable
from pdfa_spark.cli.wording import percent, way

LISTED = 10


@click.command("analyze")
@click.argument("model")
@click.option("--top", type=int, default=LISTED, show_default=True, help="How many likeliest traces to list.")
@click.option(
    "--states",
    type=int,
    help=f"How many states to list, most visited first.  [default: {LISTED}; all in JSON]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(model: str, top: int, states: int | None, as_json: bool) -> None:
    """Show a model's likeliest traces and busiest states."""
    from pdfa_spark.model.analysis import analyze
    from pdfa_spark.storage.manifest import to_json
    from pdfa_spark.storage.store import load_model

    states = LISTED if states is None and not as_json else states
    result = analyze(load_model(model).automaton, top=top, states=states)
    click.echo(to_json(result) if as_json else printable("\n".join(_lines(result))))


def _lines(result: dict[str, Any]) -> Iterator[str]:
    yield f"A trace has {result['expected_length']:,.2f} events on average."
    if result["likeliest_traces"]:
        yield "\nLikeliest traces:"
    for trace in result["likeliest_traces"]:
        yield f"  {percent(trace['probability']):>9}  {way(trace['events'], '<empty>')}"
    for state in result["states"]:
        yield (
            f"\n{state['kind'].capitalize()} state {state['state']}: {state['visits']:,.3f} visits a trace, "
            f"{percent(state['end_probability'])} end here, {state['expected_remaining']:,.1f} events left"
        )
        if state["shortest_way"] is not None:
            yield f"  Reached by: {way(state['shortest_way'])}"
        if (other := state["nearest"]) and other["prefix"]:
            yield (
                f"  Nearest is state {other['state']}. Next comes {way(other['prefix'])}: "
                f"{percent(other['here'])} here, {percent(other['there'])} there"
            )
