"""The stream command."""

import re
from typing import Any

import click

from pdfa_spark.cli.display import print_json
from pdfa_spark.cli.input_options import attributes_option, input_options, keep_option, state_options
from pdfa_spark.core.errors import InputError

_NOT_FOR_STREAMS = ("now", "complete", "cases_where", "allow_empty", "window", "stride", "trace")


@click.command("stream")
@click.argument("model")
@click.argument("source", metavar="INPUT")
@click.option(
    "-o", "--output", metavar="DIR", required=True, help="A folder for the files of the micro-batches."
)
@click.option(
    "--output-format",
    type=click.Choice(["parquet", "csv", "jsonl"]),
    default="parquet",
    help="The format of those files.  [default: parquet]",
)
@click.option(
    "--json", "as_json", is_flag=True, help="Print the summary of each micro-batch as a line of JSON."
)
@click.option("--checkpoint", metavar="DIR", required=True, help="Where Spark notes what it has read.")
@state_options
@click.option(
    "--source-option",
    metavar="KEY=VALUE",
    multiple=True,
    help="An option of Spark's source, such as maxOffsetsPerTrigger=100000.",
)
@click.option("--interval", metavar="DURATION", help="The least time from one micro-batch to the next.")
@click.option("--available-now", is_flag=True, help="Score what has arrived, and stop.")
@click.option("--heartbeat", is_flag=True, help="Find overdue cases even while no events arrive.")
@click.option("--lateness", metavar="DURATION", help="How far one sender may lag behind the others.")
@click.option("--false-alarm-rate", type=float, metavar="R", help="The share of normal cases to flag.")
@click.option("--only-anomalies", is_flag=True, help="Leave out the rows of normal cases.")
@click.option(
    "--rows",
    type=click.Choice(["cases", "events"]),
    default="cases",
    help="A row for each case that changed, or for each of its events.  [default: cases]",
)
@attributes_option("Judge only these of the model's attributes (a,b), or none.  [default: all]")
@keep_option
@input_options
def command(
    model: str, source: str, source_option: tuple[str, ...], master: str | None, as_json: bool, **options: Any
) -> None:
    """Score events as they arrive, with Spark.

    They come in a folder, or at kafka://HOST:PORT/TOPIC. --state is required.
    """
    from pdfa_spark.engines.session import session_for

    if not options["state"]:
        raise InputError("Give --state, the folder that holds the open cases.")
    settings = dict(map(_setting, source_option))
    session = session_for(master)
    from pyspark.errors import StreamingQueryException

    from pdfa_spark.incremental.streams.query import score_stream
    from pdfa_spark.incremental.streams.sources import open_stream
    from pdfa_spark.storage.guard import check_outside_input
    from pdfa_spark.storage.store import load_model

    stream = open_stream(session, source, options["format"], settings)
    for folder in "output", "state", "checkpoint":
        check_outside_input(options[folder], source)
    on_summary = _print_summary if as_json else None
    query = score_stream(load_model(model), stream, on_summary=on_summary, accepted_from=model, **options)
    try:
        while not query.awaitTermination(1):  # Python sees a signal only between two calls
            pass
    except StreamingQueryException as error:
        # An InputError from a micro-batch has passed through the JVM, and comes back as text.
        if ours := re.findall(r"^pdfa_spark\.[\w.]+: (.+)", str(error), re.MULTILINE):
            raise InputError(ours[-1]) from error
        raise


command.params = [each for each in command.params if each.name not in _NOT_FOR_STREAMS]


def _print_summary(summary: dict[str, Any], number: int) -> None:
    print_json({"micro_batch": number} | summary, indent=None)


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise InputError("Each --source-option must be KEY=VALUE, such as startingOffsets=latest.")
    return key, value
