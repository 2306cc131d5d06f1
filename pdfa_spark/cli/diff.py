"""The diff command."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from pdfa_spark.cli.differences import differences, share_table
from pdfa_spark.cli.display import printable
from pdfa_spark.cli.input_options import input_options
from pdfa_spark.cli.wording import cut_cases, percent, way
from pdfa_spark.questions.diff.results import Diff


@click.command("diff")
@click.argument("model")
@click.argument("inputs", metavar="MODEL|INPUT...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("-o", "--output", metavar="OUT", help="Also write the result to this .json path.")
@click.option("--fail-on-change", is_flag=True, help="Exit with code 3 if the process has changed.")
@click.option(
    "--false-alarm-rate",
    type=float,
    default=0.05,
    show_default=True,
    metavar="R",
    help="At most this chance of calling noise a change.",
)
@click.option(
    "--top",
    metavar="N",
    type=int,
    default=10,
    show_default=True,
    help="How many differences of each kind to list.",
)
@input_options
def command(
    model: str,
    inputs: tuple[str, ...],
    as_json: bool,
    output: str | None,
    fail_on_change: bool,
    **options: Any,
) -> None:
    """Say what changed from a model to another, or to new data."""
    from pdfa_spark.core.files import write_atomically
    from pdfa_spark.questions.diff.diff import DIFF_FILE, diff
    from pdfa_spark.storage.guard import check_output
    from pdfa_spark.storage.manifest import to_json
    from pdfa_spark.storage.store import load_model

    check_output(output or None, DIFF_FILE, [model, *inputs])
    result = diff(load_model(model), list(inputs), **options)
    if output:
        write_atomically(output, f"{to_json(result)}\n".encode())
    click.echo(to_json(result) if as_json else printable("\n".join(_lines(result, options["top"]))))
    if fail_on_change and result.changed:
        sys.exit(3)


def _lines(result: Diff, top: int) -> Iterator[str]:
    yield (
        "Changed: the difference is more than sampling noise."
        if result.changed
        else "Unchanged, within sampling noise."
    )
    yield from cut_cases(result, "Each is compared on the steps that it shows.")
    # The sizes are those of a model of the data, which learns little where most cases are cut.
    has_sizes = result.began_earlier + result.open <= (result.traces[1] or 0) / 2
    if has_sizes:
        yield from _sizes(result)
    for title, names in ("New events", result.new_events), ("Vanished events", result.vanished_events):
        if names:
            more = f" and {len(names) - top:,} more" if len(names) > top else ""
            yield f"{title}: {', '.join(names[:top])}{more}"
    yield from differences(result)
    if has_sizes:
        title = "Beginnings whose share of cases differs most"
        yield from share_table(title, result.prefixes, lambda row: way(row.prefix))


def _sizes(result: Diff) -> Iterator[str]:
    bound = "at least " if result.distance_error > 1e-5 else ""
    yield f"Largest shift in how cases begin: {bound}{percent(result.distance)} of cases"
    about = "about " if result.kl_standard_error else ""
    bits = round(result.kl_bits_per_event, 12)
    yield f"Extra surprise for the first model: {about}{bits:.4g} bits per event"
