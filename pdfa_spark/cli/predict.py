"""The predict command."""

import os
from typing import Any

import click

from pdfa_spark.cli.display import printable
from pdfa_spark.cli.input_options import input_options
from pdfa_spark.cli.wording import duration, percent
from pdfa_spark.inputs.keywords import (
    given_options,
    warn_of_input_options,
)

LISTED = 10


@click.command("predict")
@click.argument("model_path", metavar="MODEL")
@click.argument("events", metavar="[EVENT...]", nargs=-1)
@click.option(
    "--top", type=int, metavar="N", help=f"How many next events to list. [default: {LISTED}; all in JSON]"
)
@click.option(
    "--reaches",
    metavar="EVENT",
    multiple=True,
    help="Also give the chance that the case has this event. Repeat it for any of several.",
)
@click.option(
    "--deadline",
    metavar="DURATION",
    help="Also give the chance that the case lasts longer in all, such as 30d.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option(
    "-i",
    "--input",
    "inputs",
    metavar="INPUT",
    multiple=True,
    help="Predict for each case of this log instead.",
)
@click.option("-o", "--output", metavar="OUT", help="With --input: a .csv, .jsonl or .parquet path.")
@input_options
def command(
    model_path: str,
    events: tuple[str, ...],
    top: int | None,
    reaches: tuple[str, ...],
    deadline: str | None,
    as_json: bool,
    inputs: tuple[str, ...],
    output: str | None,
    **options: Any,
) -> None:
    """Say how a case will go on from its events so far.

    With --input, times count from --now, or else from each case's last event.

    Put -- before the events if one of them starts with a dash.
    """
    if inputs and (events or top is not None):
        raise click.UsageError("--input takes the cases from a log, so it goes with no EVENT and no --top.")
    if (output or options["now"]) and not inputs:
        raise click.UsageError(f"{'--output' if output else '--now'} goes with --input.")
    from pdfa_spark.core.urls import parse_database_url
    from pdfa_spark.inputs.options import parse_duration
    from pdfa_spark.questions.prediction.forecast import SCHEMA, predict_prefix
    from pdfa_spark.storage.manifest import to_json
    from pdfa_spark.storage.store import load_model

    seconds, model = parse_duration(deadline, "deadline"), load_model(model_path)
    if not inputs:
        if any(url and url.kind for url in map(parse_database_url, events)):  # it may hold a password
            raise click.UsageError("To read a database, use --input.")
        warn_of_input_options(given_options(**options))
        result = predict_prefix(
            model, events, LISTED if top is None and not as_json else top, reaches, seconds
        )
        if result["new_events"]:
            hint = " To read a log, use --input." * any(map(os.path.exists, result["new_events"]))
            click.echo(f"The model never saw {', '.join(map(repr, result['new_events']))}.{hint}", err=True)
        click.echo(to_json(result) if as_json else printable(_told(result, reaches, deadline)))
        return
    from pdfa_spark.questions.prediction.predicting import predicted_rows
    from pdfa_spark.storage.guard import check_output
    from pdfa_spark.storage.outputs import rows_file, write_rows

    check_output(output, rows_file(SCHEMA), [model_path, *inputs])
    with predicted_rows(model, list(inputs), reaches, seconds, **options) as (rows, schema):
        write_rows(rows, schema, output, format="jsonl" if as_json else "csv")


def _told(result: dict[str, Any], outcome: tuple[str, ...], deadline: str | None) -> str:
    lines = ["Next event:", *(f"  {row['probability']:7.2%}  {row['event']}" for row in result["next"])]
    if result["completion"] is not None:
        way = " -> ".join([*result["completion"], "<end>"])
        lines.append(f"Likeliest way to the end ({100 * result['completion_probability']:.3g}%): {way}")
    lines.append(f"Expected events left: {result['events_left']:,.2f}")
    if result["next_wait"] is not None:
        lines.append(f"Usual wait for the next event: {duration(result['next_wait'])}")
    if result["time_left_high"]:
        usual, low, high = (duration(result[f"time_left{end}"]) for end in ("", "_low", "_high"))
        supposing = " if the case goes on" if result["end_probability"] >= 0.01 else ""
        lines.append(f"Time left{supposing}: about {usual}; 8 cases in 10 take {low} to {high}")
    elif result["time_left"] == 0:
        lines.append("Time left: none")
    if outcome:
        lines.append(f"Chance of reaching {' or '.join(outcome)}: {percent(result['reaches'])}")
    if "late" in result:
        lines.append(f"Chance of lasting longer than {deadline} in all: {percent(result['late'])}")
    return "\n".join(lines)
