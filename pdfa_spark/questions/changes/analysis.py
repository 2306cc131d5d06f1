"""The changes of one log over time, from its cases to the result."""

from typing import Any

import numpy as np

from pdfa_spark.censoring.finding import LONGER_TIME, warn_if_little_used
from pdfa_spark.core.progress import phase
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.questions.changes.contrast import Contrast
from pdfa_spark.questions.changes.drawing import Size, draw
from pdfa_spark.questions.changes.horizons import Window
from pdfa_spark.questions.changes.order import Ordered
from pdfa_spark.questions.changes.over_time import find_changes, is_searchable, rounds_for, visible_shift
from pdfa_spark.questions.changes.search import shortest_in_log, shortest_stretch
from pdfa_spark.questions.changes.timeline import changes_as_rows, stretches_and_bins
from pdfa_spark.traces.cases import Cases


def changes_over_time(cases: Dataset[Cases], log: Log, false_alarm_rate: float, top: int) -> dict[str, Any]:
    """`docs/changes.md` lists the keys."""
    with phase("Sampling the cases"):
        size = Size.of(cases)
        ordered = Ordered.of(draw(cases, size, lambda _: size.rate), cases, size, log)
        window = None if ordered.starts is None else Window.of(log, cases)
    rounds = rounds_for(ordered.batch, window)
    searched = len(np.unique(np.concatenate([followed.rows for followed in rounds])))
    warn_if_little_used(
        searched, len(ordered.batch), "the edges of the input may have cut the others", LONGER_TIME
    )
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
