"""The three graphs of a model's page, each with the training log's figures and the order of its drawing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.ways import cheapest_paths
from pdfa_spark.report.figures import GraphFigures, StepTimes
from pdfa_spark.report.flow import Flow
from pdfa_spark.report.graphs import START_BOX, BoxGraph, BoxGrouping
from pdfa_spark.report.journeys import commonest_journeys, tree_of_beginnings
from pdfa_spark.report.packing import packed
from pdfa_spark.report.pruning import EdgeOrder, rank_edges, rank_tree, with_chains_folded
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.tuning import TUNING


@dataclass(frozen=True, eq=False)
class View:
    graph: BoxGraph
    figures: GraphFigures
    ranking: EdgeOrder

    @staticmethod
    def of(graph: BoxGraph, log: TrainingLog, first_step: int | None = None) -> "View":
        """Count `log` on `graph`, and rank its steps. In a tree, the path to `first_step` is drawn first."""

        def counted(traces: Traces) -> GraphFigures:
            return GraphFigures.of(graph, graph.route(traces), traces, StepTimes.of(traces))

        figures = counted(log.traces)
        if log.timed and log.timed is not log.traces:
            pairs = zip(figures, counted(log.timed), strict=True)
            figures = GraphFigures(*(replace(own, durations=timed.durations) for own, timed in pairs))
        symbols, counts = graph.symbols[graph.targets.clip(START_BOX)], figures.steps.counts.astype(float)
        flow = Flow(len(graph.box_keys), graph.sources, symbols, graph.targets, counts)
        if graph.grouping.tree:
            return View(graph, figures, rank_tree(flow, TUNING.slider_steps, first_step))
        return View(graph, figures, with_chains_folded(flow, rank_edges(flow, TUNING.slider_steps)))

    def ways_in(self) -> Array:
        """Find the last step of each box's busiest way from the start, or -1 if there is none."""
        graph, inner = self.graph, np.flatnonzero(self.graph.targets != NOWHERE)
        costs = self.figures.steps.counts[inner] ** -2.0  # a way's cost is mostly that of its rarest step
        _, last = cheapest_paths(
            graph.sources[inner], graph.targets[inner], costs, len(graph.box_keys), START_BOX
        )
        return np.append(inner, -1)[last].astype(np.int32)

    def notches(self) -> list[int]:
        """Choose the number of steps at each notch of the slider, where possible at the end of a path."""
        main, most = self.ranking.main, len(self.ranking.edges)
        notches, wanted = {main, most}, 1
        while wanted < most:
            near = (stop for stop in self.ranking.stops if wanted <= stop <= min(most, max(2 * wanted, main)))
            notch = min(near, default=wanted)
            notches.add(notch)
            wanted = int(TUNING.slider_factor * notch) + 1
        return sorted(notches)


@dataclass(frozen=True, eq=False)
class Views:
    log: TrainingLog
    by_name: dict[str, View]
    journeys: Array  # the last step of each of the commonest whole journeys

    @staticmethod
    def of(log: TrainingLog, limit: int = TUNING.max_steps) -> "Views":
        whole = commonest_journeys(log.traces)
        tree = BoxGraph.of(
            BoxGrouping(tree=tree_of_beginnings(log.traces, whole)), log.traces, TUNING.max_steps
        )
        journeys = log.traces.take(whole)
        last_steps = tree.route(journeys).steps[journeys.steps.ends]
        views = {
            "process": View.of(BoxGraph.of(BoxGrouping(by_state=True), log.traces, limit // 2), log),
            "events": View.of(BoxGraph.of(BoxGrouping(), log.traces, limit), log),
            "journeys": View.of(tree, log, next(iter(last_steps), None)),
        }
        return Views(log, views, last_steps)

    @property
    def opening(self) -> str:
        """The name of the graph that the page shows first."""
        process, batch = self.by_name["process"], self.log.traces.batch
        on_slider = process.figures.steps.counts[process.ranking.edges].sum()
        is_diffuse = on_slider < TUNING.least_shown_share * (batch.weights @ (batch.lengths + 1))
        has_many_events = len(self.log.traces.automaton.alphabet.events) > TUNING.many_events
        return "journeys" if is_diffuse and has_many_events else "process"


def pack_view(view: View) -> dict[str, Any]:
    graph, notches = view.graph, view.notches()
    return {
        "boxes": packed(symbols=graph.symbols, states=graph.states, waysIn=view.ways_in()),
        "steps": packed(sources=graph.sources, targets=graph.targets),
        "ranked": view.ranking.edges.tolist(),
        "notches": notches,
        "mainNotch": notches.index(view.ranking.main),
    }
