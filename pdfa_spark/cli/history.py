"""The runs of a state, in words."""

from collections.abc import Iterator
from typing import Any

from pdfa_spark.cli.wording import counted

SHOWN_CAUSES = 3


def history_lines(state: dict[str, Any]) -> Iterator[str]:
    runs = state["runs"]
    yield f"A state of `{state['command']}`, with {counted(len(runs), 'run')} in its history."
    if state["command"] == "learn":
        yield f"{'Time':<20}  {'Learned':>9}  {'Held':>9}"
        yield from (f"{run['now'] or '':<20}  {run['learned']:>9,}  {run['held']:>9,}" for run in runs)
        return
    yield f"{'Time':<20}  {'Cases':>9}  {'Alarms':>7}  {'By chance':>9}  {'Verdict':<8}  Top causes"
    for run in runs:
        causes = "; ".join(
            f"{each['text']} ({each['cases']:,}{', accepted' * each['accepted']})"
            for each in run["causes"][:SHOWN_CAUSES]
        )
        counts = f"{run['cases']:>9,}  {run['alarms']:>7,}  {run['expected_alarms']:>9,.1f}"
        yield f"{run['now'] or '':<20}  {counts}  {run['verdict']:<8}  {causes}".rstrip()
