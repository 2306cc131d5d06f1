"""The analyze command."""

from collections.abc import Iterator
from typing import Any

import click

from pdfa_spark.cli.display import printable
from pdfa_spark.cli.wording import counted, cut_cases, duration, percent, way

Row = dict[str, Any]


@click.command("analyze")
@click.argument("model")
@click.option(
    "--top", type=int, metavar="N", default=10, show_default=True, help="How many rows in each list."
)
@click.option(
    "--states",
    type=int,
    metavar="N",
    help="How many states of the model to describe, most visited first.  [default: 3; all in JSON]",
)
@click.option("--between", metavar="A B", nargs=2, help="Also give the time from the event A to the event B.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(model: str, top: int, states: int | None, between: tuple[str, str] | None, as_json: bool) -> None:
    """Show what cases do, how they end and where time goes."""
    from pdfa_spark.questions.analysis import analyze
    from pdfa_spark.storage.manifest import to_json
    from pdfa_spark.storage.store import load_model

    states = 3 if states is None and not as_json else states
    result = analyze(load_model(model), top=top, states=states, between=between)
    click.echo(to_json(result) if as_json else printable("\n".join(_lines(result, top))))


def _lines(result: Row, top: int) -> Iterator[str]:
    yield f"A case has {result['expected_length']:,.2f} events on average."
    if taken := result["duration"]:
        usual, low, high, mean = (duration(taken[key]) for key in ("median", "low", "high", "mean"))
        yield f"Half of the cases end within {usual}, and 8 in 10 take {low} to {high}. The mean is {mean}."
    yield from cut_cases(result, "They are counted as far as the log shows them.")
    if result["estimated"]:
        yield "The model keeps a sample of its cases, so counts and shares are estimates."
    if result["between"]:
        yield from _between(result["between"], "about " * result["estimated"])
    if result["journeys"]:
        journeys = [(row["share"], way(row["events"], "<empty>")) for row in result["journeys"]]
        covered = percent(sum(share for share, _ in journeys))
        yield from _shares(f"Commonest journeys, together {covered} of cases", journeys)
    else:  # the model keeps no traces
        likeliest = [
            (row["probability"], way(row["events"], "<empty>")) for row in result["likeliest_traces"]
        ]
        yield from _shares("Likeliest journeys", likeliest)
    endings = [
        (row["share"], "<empty>" if row["event"] is None else row["event"]) for row in result["endings"]
    ]
    yield from _shares("How cases end", endings)
    reached = [(row["share"], row["event"]) for row in result["reached"]]
    yield from _shares("Cases that reach each event", reached[:top])
    if 0 < top < len(reached):
        yield f"{'':>12}({len(reached) - top:,} more with --top {len(reached)})"
    if result["costliest_steps"]:
        yield "\nSteps that cost the most time:"
        yield f"{'of all time':>12}{'usual wait':>18}{'mean wait':>18}{'count':>12}"
    for row in result["costliest_steps"]:
        step = way([row["previous"], row["event"]])
        usual, mean = duration(row["usual_wait"]), duration(row["mean_wait"])
        yield f"{percent(row['share']):>12}{usual:>18}{mean:>18}{row['count']:>12,}  {step}"
    if result["states"]:
        yield "\nBusiest states of the model:"
    for state in result["states"]:
        yield from _state(state)


def _between(row: Row, about: str) -> Iterator[str]:
    first, second = row["first"], row["second"]
    yield f"\nFrom {first} to {second}: {about}{counted(row['cases'], 'case')}"
    if taken := row["duration"]:
        usual, low, high, mean = (duration(taken[key]) for key in ("median", "low", "high", "mean"))
        yield f"  Half take up to {usual}, and 8 in 10 take {low} to {high}. The mean is {mean}."
        if row["timed_cases"] < row["cases"]:
            yield f"  These times are estimates, from a sample of {row['timed_cases']:,}."
    elif row["cases"]:
        yield "  The model keeps the times of none of them."
    if first != second:
        yield f"  {second} comes before {first} in {about}{counted(row['reversed_cases'], 'case')}."
    yield f"  No {second} follows {first} in {about}{counted(row['without_second'], 'case')}."
    if row["open"]:
        yield (
            f"  Of those, {row['open']:,} may still be open"
            + ", so the times may be too short" * bool(taken)
            + "."
        )


def _shares(title: str, rows: list[tuple[float, str]]) -> Iterator[str]:
    if rows:
        yield f"\n{title}:"
    for share, label in rows:
        yield f"{percent(share):>10}  {label}"


def _state(state: Row) -> Iterator[str]:
    yield (
        f"  State {state['state']}: {state['visits']:,.2f} visits a case, "
        f"{percent(state['end_probability'])} end here, {state['expected_remaining']:,.1f} events left"
    )
    if state["shortest_way"] is not None:
        yield f"    Reached by: {way(state['shortest_way'])}"
    if (other := state["nearest"]) and other["prefix"]:
        yield (
            f"    Most like state {other['state']}, but {way(other['prefix'])} comes next in "
            f"{percent(other['here'])} here and {percent(other['there'])} there"
        )
