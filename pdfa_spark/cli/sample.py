"""The sample command."""

from typing import Any

import click

from pdfa_spark.cli.input_options import engine_options


@click.command("sample")
@click.argument("model")
@click.option("-n", "--traces", "n", type=int, required=True, metavar="N", help="How many traces.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same traces.")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .jsonl, .parquet or .csv path. Without it, JSON lines to standard output.",
)
@click.option(
    "--rows",
    type=click.Choice(["traces", "cases", "events"]),
    help="What a row holds; cases means traces.  [default: traces in JSON lines, events in Parquet and CSV]",
)
@click.option(
    "--times", is_flag=True, help="Give each event a time, from the learned waits. Rows are events."
)
@engine_options
def command(model: str, n: int, output: str | None, **options: Any) -> None:
    """Make synthetic traces from a model."""
    from pdfa_spark.questions.sampling import write_sample
    from pdfa_spark.storage.guard import check_not_input
    from pdfa_spark.storage.store import load_model

    if output:
        check_not_input(output, model)
    write_sample(load_model(model), n, output, **options)
