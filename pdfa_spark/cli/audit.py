"""The audit command."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from pdfa_spark.cli.display import is_quiet, print_json, printable
from pdfa_spark.cli.input_options import (
    attributes_option,
    input_options,
    keep_option,
    rows_option,
    summary_option,
)
from pdfa_spark.cli.score_summary import cause_lines, service_lines, time_lost_lines
from pdfa_spark.cli.wording import counted, cut_cases, percent
from pdfa_spark.core.progress import logged_warnings


@click.command("audit")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="A .csv, .jsonl or .parquet path. Without it, CSV to standard output.",
)
@summary_option
@click.option("--report", metavar="FILE", help="Also write the deviant cases and the process as a web page.")
@attributes_option("Also flag values of these columns (a,b) that are odd for their event, such as its user.")
@click.option("--untimed", is_flag=True, help="Use times only to sort events: flag no slow steps.")
@click.option("--only-anomalies", is_flag=True, help="Leave out the rows of ordinary cases.")
@rows_option
@keep_option
@click.option("--top", type=int, metavar="N", help="Only the N worst cases.")
@click.option("--fail-on-anomaly", is_flag=True, help="Exit with code 3 if any case is flagged.")
@input_options
def command(
    inputs: tuple[str, ...], output: str | None, as_json: bool, fail_on_anomaly: bool, **options: Any
) -> None:
    """Find the deviant cases of one log, with no model."""
    from pdfa_spark.questions.audit import open_audit, write_audit

    with logged_warnings() as told:
        if as_json and output is None:
            with open_audit(list(inputs), **options) as (_, summary):
                pass
        else:
            summary = write_audit(list(inputs), output, **options)
    fails = fail_on_anomaly and summary.anomalies
    if as_json:
        print_json(summary)
    if fails or not is_quiet():
        lines = [*_lines(summary), *(each for each in summary.warnings if each not in told)]
        click.echo(printable("\n".join(lines)), err=True)
    if fails:
        sys.exit(3)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    flagged, cases = summary["anomalies"], counted(summary["traces"], "case")
    if flagged:
        share = flagged / summary["traces"]
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary["reasons"].items())
        yield f"Flagged {flagged:,} of {cases} as deviant ({percent(share)}): {reasons}."
        yield from service_lines(summary)
        yield from cause_lines(summary)
        yield from time_lost_lines(summary)
    elif summary["too_short"]:
        yield f"The log is too short to tell which of its {cases} are deviant."
    else:
        yield f"None of {cases} looks deviant."
    if not summary["too_short"]:
        yield "A fault that about 2 in 100 cases share is not flagged. Look for those in --report."
    if summary["skipped_rows"]:
        yield f"Skipped {counted(summary['skipped_rows'], 'bad row')}."
    yield from cut_cases(summary, "Each is judged on the part that is there.")
