"""The steps of a report's graph whose share of their box differs between two models' logs.

`diff` tests the states of a graph that it learns from both logs. A box of the page may hold parts of
several such states, and one state may span several boxes. So the page's steps are tested on their own counts.
"""

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.record import Model
from pdfa_spark.questions.comparing.compare import p_values
from pdfa_spark.questions.comparing.g_test import CellCounts
from pdfa_spark.questions.diff.results import Diff
from pdfa_spark.report.graphs import BoxGraph
from pdfa_spark.report.views import Views
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import offsets_of


def changed_arrows(views: Views, models: list[Model], found: Diff, rate: float) -> dict[str, list[int]]:
    """List the changed steps of each graph, surest first. Each leads to an event that `found` names too."""
    assert views.second, "the graphs count both models' logs"
    logs = [views.log.traces, views.second.traces]
    # In a sample a trace stands for many, but is the evidence of only one.
    scales = [max(1.0, kept.threshold) if (kept := model.part(KeptTraces)) else 1.0 for model in models]
    events = [each["event"] for each in (*found.changes, *found.changed_pairs, *found.changed_events)]
    named = np.where([event is None for event in events], END, views.alphabet.encode(events))

    def of_graph(graph: BoxGraph) -> list[int]:
        steps = _changed_steps(graph, logs, scales, rate)
        targets = graph.targets[steps]
        return list(steps[np.isin(np.where(targets == NOWHERE, END, graph.symbols[targets]), named)].tolist())

    return {name: of_graph(graph) if events else [] for name, graph in views.graphs.items()}


def _changed_steps(graph: BoxGraph, logs: list[Traces], scales: list[float], rate: float) -> Array:
    """Give each step the G-test of `diff`, with its box as the situation and each case as a cluster."""
    logs = [graph.grouping.counted(traces) for traces in logs]
    boxes, steps = map(np.concatenate, zip(*map(graph.route, logs), strict=True))
    is_counted = steps >= 0
    offsets = offsets_of(is_counted)[offsets_of(np.concatenate([each.batch.lengths + 1 for each in logs]))]
    weights = np.concatenate([each.batch.weights / scale for each, scale in zip(logs, scales, strict=True)])
    sides = np.repeat([0, 1], [len(each.batch) for each in logs])
    tests = CellCounts.of(boxes[is_counted], steps[is_counted], offsets).test(np.eye(2)[:, sides] * weights)
    cells = np.flatnonzero(p_values(tests.evidence, tests.is_tested) <= rate)
    return np.asarray(tests.symbols[cells[np.argsort(-tests.evidence[cells], kind="stable")]])
