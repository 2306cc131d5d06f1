"""The score command."""

import sys
from typing import Any

import click

from pdfa_spark.cli.display import is_quiet, print_json, printable
from pdfa_spark.cli.input_options import (
    attributes_option,
    input_options,
    keep_option,
    redo_option,
    rows_option,
    state_options,
    summary_option,
)
from pdfa_spark.cli.score_summary import summary_lines
from pdfa_spark.core.progress import logged_warnings


@click.command("score")
@click.argument("model")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .csv, .jsonl or .parquet path. Without it, CSV to standard output.",
)
@summary_option
@click.option(
    "--false-alarm-rate",
    type=float,
    metavar="R",
    help="The share of normal traces to flag.  [default: 0.001, or more for a small training log]",
)
@click.option("--running", is_flag=True, help="Treat every trace as unfinished, and do not judge its end.")
@click.option("--only-anomalies", is_flag=True, help="Leave out the rows of normal traces.")
@rows_option
@attributes_option("Judge only these of the model's attributes (a,b), or none.  [default: all]")
@keep_option
@click.option("--top", type=int, metavar="N", help="Only the N worst traces, worst first.")
@click.option(
    "--fail-on-anomaly",
    is_flag=True,
    help="Exit with code 3 if any trace is flagged for a cause that is not accepted.",
)
@click.option(
    "--fail-on-excess",
    is_flag=True,
    help="Exit with code 3 if the run is abnormal, by its alarms or by its new events.",
)
@click.option(
    "--fail-on-standstill",
    is_flag=True,
    help="With --state, exit with code 3 if the held cases, or all those at one step, stop moving.",
)
@state_options
@redo_option
@input_options
def command(
    model: str,
    inputs: tuple[str, ...],
    output: str | None,
    as_json: bool,
    fail_on_anomaly: bool,
    fail_on_excess: bool,
    fail_on_standstill: bool,
    **options: Any,
) -> None:
    """Flag abnormal traces, and name the event to blame."""
    from pdfa_spark.questions.scoring import check, write_scores
    from pdfa_spark.storage.guard import check_not_input
    from pdfa_spark.storage.store import load_model

    if fail_on_standstill and options.get("state") is None:
        raise click.UsageError("--fail-on-standstill watches the open cases of a state. Add --state DIR.")
    if output:
        check_not_input(output, model)
    with logged_warnings() as told:
        summary = (check if as_json else write_scores)(load_model(model), list(inputs), output, **options)
    fails = (
        (fail_on_anomaly and summary.anomalies)
        or (fail_on_excess and summary.verdict == "abnormal")
        or (fail_on_standstill and summary.state and summary.state["standstill"])
    )
    if as_json:
        print_json(summary)
    if fails or summary.verdict != "normal" or not is_quiet():
        lines = list(summary_lines(summary, model, told))
        rows = summary.anomalies if options["only_anomalies"] else summary.traces
        if (
            options["rows"] == "cases"
            and min(rows, options["top"] or rows) > summary.anomalies
            and (output or not as_json)
        ):
            lines.append("The rows include normal cases. For the flagged ones alone, add --only-anomalies.")
        click.echo(printable("\n".join(lines)), err=True)
    if fails:
        sys.exit(3)
