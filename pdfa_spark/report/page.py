"""The report: one HTML file that holds its data, its scripts and its layout library."""

from datetime import datetime, timezone
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from pdfa_spark.detectors.judge import Judge
from pdfa_spark.model.automaton import GROUND, SAFE
from pdfa_spark.model.distances import nearest_neighbours
from pdfa_spark.model.record import Model, sizes
from pdfa_spark.report.judge_tables import pack_judge, pack_walker
from pdfa_spark.report.spans import kept_call_map
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.report.views import Views, pack_view
from pdfa_spark.storage.manifest import to_json

# In the order in which they run, as one module.
SCRIPTS = (
    "elements", "formats", "data", "names", "views", "cases", "causes", "walker", "judge", "parsing",
    "graph/scene", "graph/layout", "graph/viewport", "graph/drawing", "graph/spotlight", "graph/graph",
    "graph/controls", "graph/paths", "spans/call-map", "spans/waterfall", "navigation",
    "panels/parts", "panels/services", "panels/box", "panels/step", "panels/case",
    "panels/trace", "panels/histogram", "panels/nights", "panels/cause", "panels/anomalies",
    "panels/journeys", "panels/time", "panels/diff", "panels/changes", "panels/rules",
    "timeline", "panels/search",
    "panels/about", "header", "printing", "main",
)  # fmt: skip
STYLES = "colours", "page", "panels/panels", "graph/graph", "spans/spans", "print"
SUMMARY_KEYS = (
    *("traces", "events", "input", "inputs", "skipped_rows", "runaway_cases", "began_earlier", "open"),
    *("finds_new_event", "finds_misplaced_event"),
)


def page(
    model: Model,
    views: Views,
    judge: Judge | None,
    title: str | None = None,
    max_arcs: int = TUNING.max_arcs,
    **parts: Any,
) -> str:
    """Render the HTML. `judge` is for traces that readers type. `parts` are such as `run` or `diff`."""
    automaton, fits = model.automaton, len(model.automaton.probs) <= max_arcs
    content = {
        "made": f"{datetime.now(timezone.utc):%Y-%m-%d}",
        "events": automaton.alphabet.events,
        "model": {key: model.summary.get(key) for key in SUMMARY_KEYS} | sizes(automaton),
        "secondEvents": views.alphabet.events[len(automaton.alphabet.events) :],
        "callMap": kept_call_map(model),
        "areTrees": bool(model.reading.spans),
        "hasDaysOff": bool(model.reading.days_off),
        "training": _training(views.log, {name: view.figures for name, view in views.by_name.items()}),
        "second": views.second
        and _training(views.second, {name: view.second_figures for name, view in views.by_name.items()}),
        "views": {name: pack_view(view, views.log) for name, view in views.by_name.items()},
        "opening": views.opening,
        "journeys": views.journeys,
        "groundStates": np.flatnonzero(automaton.kinds == GROUND),
        "toldApart": _told_apart(model, views),
        "walker": pack_walker(automaton) if fits else None,
        "judge": pack_judge(judge, model.reading, max_arcs) if judge and fits else None,
    }
    return Template(_source("web/page.html")).substitute(
        title=escape(title or "Process model"),
        # With no "<" in it, nothing in the data can close its script tag.
        data=to_json(content | parts).replace("<", "\\u003c"),
        styles="\n".join(_source(f"web/{name}.css") for name in STYLES),
        scripts="\n".join(_source(f"web/{name}.js") for name in SCRIPTS),
        notice=_source("vendor/NOTICE.txt"),
        library=_source("vendor/viz-global.js"),
    )


def _training(log: TrainingLog, figures: dict[str, Any]) -> dict[str, Any]:
    traces, origin, timed = log
    weights = traces.batch.weights
    return {
        "origin": origin,
        "cases": weights.sum(),
        "events": weights @ traces.batch.lengths,
        "began_earlier": weights @ traces.began_earlier,
        "open": weights @ traces.running,
        "timedCases": len(timed.batch) if timed else 0,
        "hasAllTimes": timed is traces and origin == "kept",
        "figures": {
            name: {kind: each.pack() for kind, each in of_graph._asdict().items()}
            for name, of_graph in figures.items()
        },
    }


def _told_apart(model: Model, views: Views) -> dict[int, Any]:
    """Find the nearest neighbour of each of the busiest states, and the prefix that tells the two apart."""
    automaton, process = model.automaton, views.by_name["process"]
    visits = np.bincount(process.graph.states, process.figures.boxes.counts, automaton.size)
    safe = np.flatnonzero(automaton.kinds == SAFE)
    busiest = safe[np.argsort(-visits[safe], kind="stable")[: TUNING.max_told_apart]]
    return {
        state: {"neighbour": int(found.state), "witness": found.witness, "exact": bool(found.exact)}
        for state, found in nearest_neighbours(automaton, busiest.tolist()).items()
    }


def _source(name: str) -> str:
    return files("pdfa_spark.report").joinpath(name).read_text("utf-8")
