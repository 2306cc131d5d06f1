"""The explain command."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from pdfa_spark.cli.display import printable
from pdfa_spark.cli.input_options import attributes_option, input_options
from pdfa_spark.cli.wording import counted, cut_cases, duration, percent
from pdfa_spark.questions.explain.results import Explanation, Rule

NAMED = 8  # columns in the text


@click.command("explain")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "--reaches",
    metavar="EVENT",
    multiple=True,
    help="Explain which cases have this event. Repeat it for any of several.",
)
@click.option("--longer-than", metavar="DURATION", help="Explain which cases last longer, such as 30d.")
@click.option("--flagged-by", metavar="MODEL", help="Explain which cases this model flags.")
@click.option("--between", metavar="A B", nargs=2, help="Explain the time from the event A to the event B.")
@attributes_option("Look only at these columns (a,b).  [default: all but the ids]")
@click.option("--top", metavar="N", type=int, default=10, show_default=True, help="How many rules to list.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--report", metavar="FILE", help="Also write a web page, with each rule on its branch.")
@input_options
def command(inputs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Say which values go with a branch, an outcome or a delay."""
    from pdfa_spark.questions.explain.explain import explain
    from pdfa_spark.storage.manifest import to_json

    result = explain(list(inputs), **options)
    lines = [*_overview(result, names_events=bool(options["reaches"])), *_told(result)]
    click.echo(to_json(result) if as_json else printable("\n".join(lines)))


def _told(result: Explanation) -> Iterator[str]:
    yield from cut_cases(result, "They count only as far as they were seen.")
    if result.sampled < result.cases:
        yield f"Rules were sought in {result.sampled:,} of the cases, and counted in all."
    if result.rules:
        yield "\nRules, strongest first. Each is an association, and need not be a cause:"
        yield from _listed(result.rules)
    else:
        yield "\nFound no value that makes a difference" + (" beyond the date." if result.periods else ".")
    if any("in like cases" in rule.text for rule in result.rules):
        yield '"Like cases" are those of the same date and path, which the earlier rules treat alike.'
    for name in dict.fromkeys(rule.attribute for rule in result.rules if rule.gives_away):
        yield (
            f'The case attribute "{name}" gives the outcome away. If it is filled in afterwards, no '
            "rule on it explains anything."
        )
    if any(rule.attribute in result.case_attributes and not rule.gives_away for rule in result.rules):
        yield "The log does not tell when a case attribute was filled in. Check that it was known by then."
    if result.periods:
        yield "\nWhat the date explains, which no attribute is credited with:"
        yield from _listed(result.periods)
    if result.unlisted:
        yield f"\n{result.unlisted:,} more can be listed with --top."
    yield f"\nColumns looked at: {_names(result.attributes)}."
    if result.ids:
        yield f"Left out as ids: {_names(result.ids)}."


def _overview(result: Explanation, names_events: bool) -> Iterator[str]:
    cases = counted(result.cases, "case")
    if result.target is None:
        yield f"The branches and long waits of {cases}."
    elif result.share is not None:
        is_spelt_by_log = names_events or result.between
        target = result.target if is_spelt_by_log else result.target.capitalize()
        yield f"{cases}. {target}: {percent(result.share)}."
    elif result.wait is not None:
        yield f"{cases}. {result.target} usually takes {duration(result.wait)}."
    else:
        yield f"{cases}, and none of them shows this: {result.target}."
    if between := result.between:
        yield (
            f"{between.second} follows {between.first} in {counted(between.cases, 'case')}, "
            f"and comes before it in {between.reversed_cases:,}."
        )


def _listed(rules: Sequence[Rule]) -> Iterator[str]:
    for number, rule in enumerate(rules, 1):
        sureness = "p < 1e-12" if rule.p_value < 1e-12 else f"p = {rule.p_value:.1g}"
        remark = "; gives the outcome away" * rule.gives_away
        yield f"{number:>3}. {rule.text} ({counted(rule.cases, 'case')}, {sureness}{remark})"


def _names(columns: Sequence[str]) -> str:
    rest = f" and {len(columns) - NAMED:,} more" if len(columns) > NAMED else ""
    return (", ".join(columns[:NAMED]) or "none") + rest
