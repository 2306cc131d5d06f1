"""The changes command."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from pdfa_spark.cli.differences import differences, surest_difference
from pdfa_spark.cli.display import printable
from pdfa_spark.cli.input_options import input_options
from pdfa_spark.cli.wording import counted, duration
from pdfa_spark.questions.changes.results import ChangePoint, Changes, Contrast, GroupChanges, Stretch
from pdfa_spark.questions.comparing.tuning import TUNING

LISTED, DESCRIBED = 20, 5  # changes in the text: with a line each, and with their tables


@click.command("changes")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--by", metavar="COLUMN", help="Compare the groups of cases, or bands of numbers, in this column."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("-o", "--output", metavar="OUT", help="Also write that object to this .json path.")
@click.option("--report", metavar="FILE", help="Also write the changes and their timeline as a web page.")
@click.option("--fail-on-change", is_flag=True, help="Exit with code 3 if a change or a difference is found.")
@click.option(
    "--false-alarm-rate",
    type=float,
    default=0.05,
    show_default=True,
    metavar="R",
    help="At most this chance of finding any change in noise.",
)
@click.option(
    "--top",
    metavar="N",
    type=int,
    default=5,
    show_default=True,
    help="How many steps to list for each change.",
)
@input_options
def command(
    inputs: tuple[str, ...], as_json: bool, output: str | None, fail_on_change: bool, **options: Any
) -> None:
    """Say when a process changed, or how groups of its cases differ."""
    from pdfa_spark.core.files import write_atomically
    from pdfa_spark.questions.changes.changes import CHANGES_FILE, changes
    from pdfa_spark.storage.guard import check_output
    from pdfa_spark.storage.manifest import to_json

    check_output(output or None, CHANGES_FILE, inputs)
    result = changes(list(inputs), **options)
    if output:
        write_atomically(output, f"{to_json(result)}\n".encode())
    lines = _of_groups(result) if isinstance(result, GroupChanges) else _over_time(result)
    click.echo(to_json(result) if as_json else printable("\n".join(lines)))
    if fail_on_change and result.changed:
        sys.exit(3)


def _over_time(result: Changes) -> Iterator[str]:
    from pdfa_spark.questions.changes.rounds import FEWEST_CASES

    changes, cases = result.changes, counted(result.cases, "case")
    order = "in order of start" if result.order == "start" else "in the order of the input"
    order += " (times in UTC)" if changes and changes[0].time else ""
    if result.changed is None:
        yield f"Too few cases to tell: {result.searched:,} can be compared, and it takes {FEWEST_CASES}."
        if result.cases < FEWEST_CASES:
            yield "If the log is a few long cases, cut them with --window or --gap."
    else:
        yield f"{counted(len(changes), 'change') if changes else 'No change found'} in {cases}, {order}."
    if not changes and result.visible_shift and result.shortest_stretch:
        yield _reach(result.visible_shift, result.shortest_stretch)
    if result.sampled < result.cases:
        yield f"A sample of {result.sampled:,} cases was searched."
    if left_out := result.sampled - result.searched:
        yield f"Left out {counted(left_out, 'case')} that the edges of the input may have cut."
    surest_first = sorted(range(len(changes)), key=lambda number: changes[number].p_value)
    if len(changes) > 1:
        yield from _overview(changes, sorted(surest_first[:LISTED]))
    if len(changes) > DESCRIBED:
        yield f"\nThe {DESCRIBED} surest follow. --json has all."
    for number in sorted(surest_first[:DESCRIBED]):
        change, (before, after) = changes[number], result.stretches[number : number + 2]
        yield f"\n== Change {number + 1}: {_place(change)} ({_sureness(change)})"
        if change.gradual:
            yield "Compared {:,} cases before it with {:,} after it.".format(*change.cases)
        else:
            yield f"Before: {_stretch(before, change.cases[0])}"
            yield f"After:  {_stretch(after, change.cases[1])}"
        yield from _horizon(change)
        yield from differences(change)


def _reach(shift: float, shortest: int) -> str:
    """Say how large and how long a change would have had to be, where none was found."""
    warning = "So few cases show only a drastic change. " if shift > 0.5 else ""
    points = f"{100 * shift:.{int(shift < 0.1)}f}"
    return (
        f"{warning}A shift of about {points} percentage points in a common branch, midway through the log, "
        f"would have been found.\nA change that lasts under about {shortest:,} cases is not found: use "
        "audit for those."
    )


def _overview(changes: list[ChangePoint], numbers: list[int]) -> Iterator[str]:
    """Write a line for each of the `changes` whose index is in `numbers`."""
    yield f"\nThe {len(numbers)} surest:" if len(numbers) < len(changes) else ""
    for number in numbers:
        change = changes[number]
        case, time = f"case {change.case_number:,}", _moment(change.time)
        yield f"{number + 1:>4}{case:>17}  {time}{'  ' * bool(time)}{surest_difference(change)}"


def _stretch(row: Stretch, compared: int) -> str:
    times = f", started {_period(row)}" if row.start else ""
    if compared > row.cases:  # its round of the search did not know of the next change
        return f"{counted(compared, 'case')} compared: {row.cases:,}{times}, and some past the next change"
    of_all = f" compared, of {row.cases:,}" if compared != row.cases else ""
    return f"{counted(compared, 'case')}{of_all}{times}"


def _place(change: ChangePoint) -> str:
    if ramp := change.gradual:
        times = f", {_period(ramp)}" if ramp.start else ""
        return f"gradually, over cases {ramp.first_case:,} to {ramp.last_case:,}{times}"
    return f"from case {change.case_number:,}" + (f", {_moment(change.time)}" if change.time else "")


def _period(row: Stretch) -> str:
    return f"{_moment(row.start)} to {_moment(row.end)}"


def _moment(time: str | None) -> str:
    return (time or "")[:19].replace("T", " ")


def _sureness(found: ChangePoint | Contrast) -> str:
    return "p < 1e-12" if found.p_value < 1e-12 else f"p = {found.p_value:.2g}"


def _horizon(found: ChangePoint | Contrast) -> Iterator[str]:
    if found.horizon is not None:
        yield (
            f"Cases are compared on their first {duration(found.horizon)}, since the latest have had less "
            "time."
        )
        if any(row.event is None for row in found.changes or found.changed_pairs):
            yield "Here <end> means that no further event came in that time."


def _of_groups(result: GroupChanges) -> Iterator[str]:
    groups, contrasts = result.groups, result.contrasts
    differing = [row for row in contrasts if row.differs]
    if len(groups) == 1:
        yield f"Every case has the same {result.by}, so there are no groups to compare."
    elif not contrasts:
        fewest = TUNING.fewest_a_side
        yield f"Too few cases to tell: it takes two groups with at least {fewest} cases to compare."
    elif len(contrasts) == 1:
        names = f"{_name(contrasts[0].against)} and {_name(contrasts[0].group)}"
        yield f"{'There is a' if differing else 'Found no'} difference between {names}."
    else:
        verb = "differs" if len(differing) == 1 else "differ"
        standards = {row.against for row in contrasts}
        standard = _name(*standards) if len(standards) == 1 else "the largest group of their time"
        yield f"{len(differing)} of {len(contrasts)} groups {verb} from {standard}."
    if any(row.dates == "matched" for row in contrasts):
        yield "Groups whose dates differ are compared on cases that began at about the same time."
    if result.mixed_cases:
        yield f"{counted(result.mixed_cases, 'case')} had several values. The first decided the group."

    verdicts = {row.group: "differs" if row.differs else "no difference found" for row in contrasts}
    role = "compared with each" if len({row.against for row in contrasts}) == 1 else "compared with some"
    unmatched = "the only one" if len(groups) == 1 else "too few to compare"
    if groups:
        yield f"\nGroups by {result.by}:"
    for group in groups[: TUNING.most_groups]:
        verdict = verdicts.get(group.name, role) if group.compared else unmatched
        yield f"{counted(group.cases, 'case'):>18}  {verdict:<20}  {_name(group.name)}"
    if rest := groups[TUNING.most_groups :]:
        cases = counted(sum(group.cases for group in rest), "case")
        yield f"{cases:>18}  in {counted(len(rest), 'more group')}, not compared"
    for row in differing:
        sides = _name(row.against), _name(row.group)
        yield f"\n== {sides[1]} against {sides[0]} ({_sureness(row)})"
        if row.dates == "apart":
            yield "No other group has cases of the same dates, so this may be a change over time."
        yield from _horizon(row)
        yield from differences(row, sides)


def _name(group: str | None) -> str:
    return "<no value>" if group is None else group
