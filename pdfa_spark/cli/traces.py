"""The traces command."""

from typing import Any

import click

from pdfa_spark.cli.input_options import input_options


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="OUT", help="A .jsonl, .parquet or .csv file, in place of standard output."
)
@input_options
def command(inputs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Show the traces as they are read, as JSON lines."""
    from pdfa_spark.core.progress import phase
    from pdfa_spark.inputs.read import open_log
    from pdfa_spark.questions.traces import schema_for, write_traces
    from pdfa_spark.storage.guard import check_output
    from pdfa_spark.storage.outputs import rows_file

    check_output(output, rows_file(schema_for(output)), inputs)
    with phase("Reading traces"), open_log(inputs, **options) as log:
        write_traces(log.traces, output, inputs)
