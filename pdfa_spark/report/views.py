"""The graphs of a model's page, each with the training log's figures and the order of its drawing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.model.ways import cheapest_paths
from pdfa_spark.report.figures import GraphFigures, passages_of
from pdfa_spark.report.flow import Flow
from pdfa_spark.report.graphs import START_BOX, BoxGraph, BoxGrouping
from pdfa_spark.report.journeys import commonest_journeys, tree_of_beginnings
from pdfa_spark.report.packing import packed
from pdfa_spark.report.pruning import EdgeOrder, rank_edges, rank_tree, with_chains_folded
from pdfa_spark.report.stages import Milestones
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.traces.alphabet import Alphabet


@dataclass(frozen=True, eq=False)
class View:
    graph: BoxGraph
    figures: GraphFigures
    second_figures: GraphFigures | None  # of the model that it is compared with
    traffic: Array  # of each step, in both logs alike
    ranking: EdgeOrder

    @staticmethod
    def of(graph: BoxGraph, logs: list[TrainingLog], first_step: int | None = None) -> "View":
        """Count `logs` on `graph`, and rank its steps. In a tree, the path to `first_step` is drawn first."""
        figures, *others = (_figures_of(graph, log) for log in logs)
        traffic, cases = figures.steps.counts.astype(float), figures.boxes.counts[START_BOX]
        for other in others:
            traffic += other.steps.counts * cases / max(1, other.boxes.counts[START_BOX])
        symbols = graph.symbols[graph.targets.clip(START_BOX)]
        flow = Flow(len(graph.box_keys), graph.sources, symbols, graph.targets, traffic)
        if graph.grouping.tree:
            ranking = rank_tree(flow, TUNING.slider_steps, first_step)
        else:
            ranking = with_chains_folded(flow, rank_edges(flow, TUNING.slider_steps))
        return View(graph, figures, next(iter(others), None), traffic, ranking)

    def ways_in(self) -> Array:
        """Find the last step of each box's busiest way from the start, or -1 if there is none."""
        graph, inner = self.graph, np.flatnonzero(self.graph.targets != NOWHERE)
        costs = self.traffic[inner] ** -2.0  # a way's cost is mostly that of its rarest step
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

    def share_of_cases(self, traces: Traces) -> Array:
        """For each number of ranked steps, the share of `traces` that take no other step of the graph."""
        traces, edges = self.graph.grouping.counted(traces), self.ranking.edges
        needed = np.full(len(self.traffic), len(edges) + 1)
        needed[edges] = 1 + np.arange(len(edges))
        steps = self.graph.route(traces).steps
        by_case = np.maximum.reduceat(
            np.where(steps >= 0, needed[steps.clip(0)], 0), traces.steps.offsets[:-1]
        )
        return (
            np.cumsum(np.bincount(by_case, traces.batch.weights, len(edges) + 1)) / traces.batch.weights.sum()
        )


def _figures_of(graph: BoxGraph, log: TrainingLog) -> GraphFigures:
    def counted(traces: Traces) -> GraphFigures:
        return GraphFigures.of(graph, passages_of({"": graph}, traces, {"": graph.route(traces)})[""])

    figures = counted(log.traces)
    if log.timed and log.timed is not log.traces:
        pairs = zip(figures, counted(log.timed), strict=True)
        return GraphFigures(*(replace(own, durations=timed.durations) for own, timed in pairs))
    return figures


@dataclass(frozen=True, eq=False)
class Views:
    log: TrainingLog
    second: TrainingLog | None  # of a model that it is compared with
    alphabet: Alphabet  # the model's, followed by the events that only the second one has
    by_name: dict[str, View]
    journeys: Array  # the last step of each of the commonest whole journeys

    @staticmethod
    def of(log: TrainingLog, limit: int = TUNING.max_steps, second: TrainingLog | None = None) -> "Views":
        """Build the graphs of `log`, and of a `second` one that was walked through the same automaton."""
        alphabet, logs = log.traces.automaton.alphabet, [log]
        if second:
            alphabet = alphabet.extended(second.traces.batch.trimmed().names.to_pylist())
            logs.append(second := second.in_alphabet(alphabet))
        traces, whole = [each.traces for each in logs], commonest_journeys(log.traces)
        tree = BoxGraph.of(BoxGrouping(tree=tree_of_beginnings(log.traces, whole)), traces, TUNING.max_steps)
        journeys = log.traces.take(whole)
        last_steps = tree.route(journeys).steps[journeys.steps.ends]
        views = {
            "process": View.of(BoxGraph.of(BoxGrouping(by_state=True), traces, limit // 2), logs),
            "events": View.of(BoxGraph.of(BoxGrouping(), traces, limit, TUNING.kept_neighbours), logs),
            "journeys": View.of(tree, logs, next(iter(last_steps), None)),
        }
        are_trees = log.timed and log.timed.batch.spans is not None  # the map of their calls tells more
        if (
            len(alphabet.events) > TUNING.many_events
            and not are_trees
            and (milestones := Milestones.of(log.traces))
        ):
            views["stages"] = View.of(BoxGraph.of(BoxGrouping(milestones=milestones), traces, limit), logs)
        return Views(log, second, alphabet, views, last_steps)

    @property
    def graphs(self) -> dict[str, BoxGraph]:
        return {name: view.graph for name, view in self.by_name.items()}

    @property
    def opening(self) -> str:
        """The name of the graph that the page shows first."""
        process, batch = self.by_name["process"], self.log.traces.batch
        if "stages" in self.by_name:
            is_followed = process.share_of_cases(self.log.traces)[process.ranking.main] > TUNING.most_cases
            return "process" if is_followed else "stages"
        on_slider = process.figures.steps.counts[process.ranking.edges].sum()
        is_diffuse = on_slider < TUNING.least_shown_share * (batch.weights @ (batch.lengths + 1))
        return "journeys" if is_diffuse and len(self.alphabet.events) > TUNING.many_events else "process"


def pack_view(view: View, log: TrainingLog) -> dict[str, Any]:
    graph, notches = view.graph, view.notches()
    result = {
        "boxes": packed(symbols=graph.symbols, states=graph.states, waysIn=view.ways_in()),
        "steps": packed(sources=graph.sources, targets=graph.targets),
        "ranked": view.ranking.edges.tolist(),
        "notches": notches,
        "mainNotch": notches.index(view.ranking.main),
    }
    if milestones := graph.grouping.milestones:
        shares = view.share_of_cases(log.traces)[notches]
        result["contents"], result["caseShares"] = packed(**milestones.contents(log.traces)), shares
        result["mainNotch"] = int(np.searchsorted(shares[:-1], TUNING.main_cases))
    return result
