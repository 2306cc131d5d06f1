"""The learn command."""

from collections.abc import Iterator
from typing import Any

import click

from pdfa_spark.cli.display import tell
from pdfa_spark.cli.input_options import attributes_option, input_options, redo_option, state_options
from pdfa_spark.cli.wording import counted, held_cases, percent
from pdfa_spark.core.wording import TELLING, untelling_columns

RELIABLE = 0.9  # the summary warns if a smaller share of planted faults is found
MANY_SLIPS = 0.01  # the summary mentions slips if at least this share of the cases look like one


@click.command("learn")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="MODEL", required=True, help="A folder, or one file if it ends in .json."
)
@click.option(
    "--clean/--no-clean",
    default=None,
    help="Leave out the cases that audit flags and, in an update, those that score would. Updates keep it.",
)
@click.option(
    "--counts/--no-counts",
    default=None,
    help="Also learn how often each event comes in a trace. By default, where that pays. Updates keep it.",
)
@attributes_option(
    "Also learn which values of these columns (a,b) are usual for each event, such as its user."
)
@click.option("--untimed", is_flag=True, help="Use times only to sort events: learn no waits.")
@click.option("--from", "from_model", metavar="MODEL", help="Add the input to this model.")
@click.option("--decay", type=float, metavar="F", help="With --from: first multiply the old counts by F.")
@click.option("--max-states", type=int, metavar="N", help="At most N states. The paper method assumes 100.")
@click.option(
    "--outliers",
    type=float,
    metavar="ETA",
    help=(
        "For a smaller graph: ignore differences that this share of traces could cause. To leave cases "
        "out, use --clean."
    ),
)
@click.option(
    "--budget",
    type=int,
    metavar="EVENTS",
    help=("The size of the samples that the driver holds and the model keeps.  [default: 2000000]"),
)
@click.option(
    "--method",
    type=click.Choice(["adact", "paper"]),
    default="adact",
    help=("adact suits real logs. paper is AdaCT as published, and needs far more data."),
)
@click.option("--delta", type=float, help="Paper method: the chance of failure allowed.")
@click.option("--epsilon", type=float, help="Paper method: the accuracy in bits, which sets the smoothing.")
@click.option("--test", metavar="NAME", help="Paper method: the similarity test, as in compare.")
@click.option("--mu", type=float, help="Paper method: the smallest prefix distance between states.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary of the run as one JSON object.")
@state_options
@redo_option
@input_options
def command(inputs: tuple[str, ...], as_json: bool, from_model: str | None, **options: Any) -> None:
    """Learn a model from an event log."""
    from pdfa_spark.api import learn
    from pdfa_spark.core.files import shown
    from pdfa_spark.core.progress import make_way
    from pdfa_spark.storage.manifest import read_manifest, to_json

    earlier = None if from_model is None else read_manifest(from_model)
    model = learn(list(inputs), from_model=from_model, **options)
    path = shown(options["output"])
    if as_json:
        make_way()
        click.echo(to_json(model.summary, indent=2))
    elif earlier and model.summary == earlier["summary"]:
        tell(f"Nothing was new. The model in {path} is as it was.", err=False)
    else:
        tell(
            "\n".join([*_lines(model.summary, earlier and earlier["summary"]), f"The model is in {path}."]),
            err=False,
        )


def _attribute_lines(columns: dict[str, dict[str, Any]]) -> Iterator[str]:
    if telling := [name for name, facts in columns.items() if facts["judged_share"] >= TELLING]:
        yield f"It also learned each event's usual {' and '.join(telling)}, so score will flag odd values."
    yield from untelling_columns(columns)


def _counts_line(choice: dict[str, Any]) -> str:
    return (
        "It also learned how often each event comes, since the order alone allows many counts that the log "
        f"lacks: {percent(choice['new_in_model'])} of the traces drawn from it have new counts, against "
        f"{percent(choice['new_in_log'])} of the log's. --no-counts turns this off."
    )


def _cut_lines(summary: dict[str, Any], has_state: bool) -> Iterator[str]:
    if summary.get("began_earlier"):
        first = "the state's first input" if has_state else "the input"
        yield f"Left out {counted(summary['began_earlier'], 'case')} that began before {first}."
    if summary.get("open"):
        later = " They are learned again when they finish." if has_state and summary["state"]["held"] else ""
        cases = counted(summary["open"], "case")
        yield f"Still open: about {cases}. Their steps were learned, but not their ends.{later}"


def _slip_lines(summary: dict[str, Any]) -> Iterator[str]:
    if "deviant_cases" in summary:
        cases = counted(summary["deviant_cases"], "deviant case")
        yield (
            f"Left out {cases}, so that score will flag such cases."
            if summary["deviant_cases"]
            else "No case looked deviant, so none was left out."
        )
    elif summary.get("slip_share", 0) >= MANY_SLIPS:
        yield (
            f"About {percent(summary['slip_share'])} of the cases look deviant, and score will take such "
            "cases for normal. `pdfa-spark audit` lists them; --clean leaves them out."
        )


def _lines(summary: dict[str, Any], earlier: dict[str, Any] | None) -> Iterator[str]:
    size = f"{counted(summary['states'], 'state')} and {counted(summary['transitions'], 'transition')}"
    events = f"{counted(summary['events'], 'event')}, {counted(summary['symbols'], 'kind')}"
    in_all = " in all" if earlier else ""
    state = summary.get("state", {})
    if state.get("learned") == 0:
        yield f"No case has finished, so nothing was learned. {held_cases(state)}"
        return
    is_no_larger = earlier and all(summary[key] == earlier[key] for key in ("traces", "events"))
    if is_no_larger and summary.get("deviant_cases"):
        yield f"Left out all {counted(summary['deviant_cases'], 'case')} as deviant, so nothing was learned."
        if "learned" in state:
            yield held_cases(state)
        return
    yield f"Learned {size} from {counted(summary['traces'], 'trace')}{in_all} ({events})."
    if "learned" in state and earlier:
        learned = state["learned"] - summary.get("deviant_cases", 0)
        yield f"This run learned {counted(learned, 'finished case')}."
    yield from _cut_lines(summary, "learned" in state)
    if "learned" in state:
        yield held_cases(state)
    if summary["skipped_rows"]:
        yield f"Skipped {counted(summary['skipped_rows'], 'bad row')}."
    yield from _slip_lines(summary)
    if not earlier and summary.get("counts_choice", {}).get("pays"):
        yield _counts_line(summary["counts_choice"])
    if services := summary.get("services"):
        yield f"It read trees of spans, and learned the times and calls of {counted(services, 'service')}."
    elif summary.get("judges_time"):
        yield "It also learned how long each step takes, so score will flag odd waits too."
    yield from _attribute_lines(summary.get("attributes", {}))
    rate = summary["false_alarm_rate"]
    yield f"By default, score will flag about 1 normal trace in {1 / rate:,.0f}."
    faults = {"finds_new_event": "one new event", "finds_misplaced_event": "one event out of place"}
    missed = [
        f"{1 - summary[key]:.0%} of traces with {fault}"
        for key, fault in faults.items()
        if summary.get(key) is not None and summary[key] < RELIABLE
    ]
    if missed:
        yield (
            f"This log is too small or too varied to show every single fault: score would miss about "
            f"{' and '.join(missed)}. Several faults in one trace add up, and more traces help."
        )
