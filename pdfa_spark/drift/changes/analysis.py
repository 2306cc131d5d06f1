"""The `changes` of one log, from the input to the result."""

from typing import Any

import numpy as np

from pdfa_spark.core.html_tables import Result
from pdfa_spark.core.progress import phase
from pdfa_spark.drift.changes.contrast import Contrast
from pdfa_spark.drift.changes.drawing import Size, draw
from pdfa_spark.drift.changes.groups import compare_groups
from pdfa_spark.drift.changes.horizons import Window
from pdfa_spark.drift.changes.order import Ordered
from pdfa_spark.drift.changes.over_time import find_changes, is_searchable, rounds_for, visible_shift
from pdfa_spark.drift.changes.reading import open_cases
from pdfa_spark.drift.changes.search import shortest_in_log, shortest_stretch
from pdfa_spark.drift.changes.timeline import changes_as_rows, stretches_and_bins
from pdfa_spark.drift.diff import FALSE_ALARM_RATE, check_listing
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.storage.guard import OutputKind, has_signature
from pdfa_spark.traces.cases import Cases

TOP = 5
CHANGES_FILE = OutputKind(
    "an earlier result of changes", has_signature(rb'^\{"changed": \w+, "p_value":'), (".json",)
)


def changes(
    data: Any,
    *,
    by: str | None = None,
    top: int = TOP,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    **input_options: Any,
) -> Result:
    """When the process of a log changed, or with `by` how the groups of cases in that column differ.

    `data` is any input of `learn`. `docs/changes.md` lists the keys of the result.
    """
    check_listing(top, false_alarm_rate)
    start_spark_if_asked(input_options.get("engine", "auto"), input_options.get("master"))
    with open_cases(data, by, input_options) as (log, cases):
        if by is None:
            return Result(_over_time(cases, log, false_alarm_rate, top))
        return Result(compare_groups(cases, by, log, false_alarm_rate, top))


def _over_time(cases: Dataset[Cases], log: Log, false_alarm_rate: float, top: int) -> dict[str, Any]:
    with phase("Sampling the cases"):
        size = Size.of(cases)
        ordered = Ordered.of(draw(cases, size, lambda _: size.rate), cases, size, log)
        window = None if ordered.starts is None else Window.of(log, cases)
    rounds = rounds_for(ordered.batch, window)
    searched = len(np.unique(np.concatenate([followed.rows for followed in rounds])))
    shortest = shortest_stretch(searched)
    can_tell = any(is_searchable(followed, shortest) for followed in rounds)
    found, rows = [], []
    if can_tell:
        with phase("Learning the graph"):
            contrast = Contrast.within(ordered.batch, false_alarm_rate, top)
        with phase("Searching for changes"):
            found = find_changes(rounds, contrast, shortest)
            rows = changes_as_rows(found, ordered, contrast.pooled)
    return {
        "changed": bool(found) if can_tell else None,
        "p_value": min((row["p_value"] for row in rows), default=None),
        "cases": size.cases,
        "order": "input" if ordered.starts is None else "start",
        "sampled": len(ordered.batch),
        "searched": searched,
        "visible_shift": visible_shift(searched, false_alarm_rate) if can_tell else None,
        "shortest_stretch": shortest_in_log(searched, size.rate) if can_tell else None,
        "changes": rows,
        **stretches_and_bins(found, ordered, size.cases),
    }
