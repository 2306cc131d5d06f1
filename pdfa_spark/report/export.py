"""The pruned graph as DOT, Mermaid or JSON."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, locate, write_atomically
from pdfa_spark.core.progress import warn
from pdfa_spark.model.automaton import KIND_NAMES, NOWHERE, START, Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.report.destination import drawing_file
from pdfa_spark.report.flow import Flow
from pdfa_spark.report.pruning import rank_edges
from pdfa_spark.storage.guard import check_output

Drawing = dict[str, Any]

MERMAID_ARROWS, MERMAID_CHARACTERS = 500, 50_000  # its settings maxEdges and maxTextSize


def export(model: Model, path: PathLike, *, edges: int | str | None = None) -> Drawing:
    """Write the graph to `path`, and return it. `edges` is a number, "all", or None for the main paths."""
    check_output(path, drawing_file(*WRITERS))
    ending = "." + locate(path)[1].rpartition(".")[2].lower()
    graph = pruned_graph(model.automaton, edges)
    text = WRITERS[ending](graph)
    write_atomically(path, text.encode())
    if ending == ".mmd" and (len(_arrows(graph)) > MERMAID_ARROWS or len(text) > MERMAID_CHARACTERS):
        warn(
            "Mermaid will not draw this graph of %s arrows and %s characters, as by default it stops at %s "
            "and %s. Ask for fewer with --edges, or export to .dot.",
            *(f"{size:,}" for size in (len(_arrows(graph)), len(text), MERMAID_ARROWS, MERMAID_CHARACTERS)),
        )
    return graph


def pruned_graph(automaton: Automaton, edges: int | str | None = None) -> Drawing:
    """Keep the `edges` of highest rank. One with no event and no target stands for the traces that end."""
    if edges not in (None, "all") and not (str(edges).isdecimal() and int(str(edges)) > 0):
        raise InputError(f'Cannot draw {edges} edges. Give a whole number above 0, or "all".')
    flow, limit = Flow.of(automaton), None if edges == "all" else int(edges or 0)
    ranking = rank_edges(flow, limit)
    kept = ranking.edges[: ranking.main if edges is None else limit]
    sources, targets, counts = flow.sources[kept], flow.targets[kept], flow.counts[kept]
    events = automaton.alphabet.names.take(flow.symbols[kept]).to_pylist()
    return {
        "generator": "pdfa-spark",
        "start": START,
        "traffic_share": float(counts.sum() / flow.counts.sum()),
        "states": [
            {
                "state": state,
                "kind": KIND_NAMES[automaton.kinds[state]],
                "visits": float(flow.visits[state]),
                "ends": float(flow.ends[state]),
            }
            for state in np.union1d([START], targets[targets != NOWHERE]).tolist()
        ],
        "edges": [
            {
                "source": source,
                "event": event,
                "target": None if target == NOWHERE else target,
                "count": count,
                "probability": count / float(flow.visits[source]),
            }
            for source, event, target, count in zip(
                sources.tolist(), events, targets.tolist(), counts.tolist(), strict=True
            )
        ],
    }


def as_json(graph: Drawing) -> str:
    return json.dumps(graph, indent=1, ensure_ascii=False) + "\n"


def as_dot(graph: Drawing) -> str:
    lines = ["// pdfa-spark", "digraph pdfa {", '  node [shape=circle fontname="Helvetica" fontsize=11]']
    lines.append('  edge [color="#76869e" fontname="Helvetica" fontsize=11]')
    for state, label, ends in _nodes(graph):
        style = " style=dashed" * (state["kind"] == "ground") + " peripheries=2" * ends
        lines.append(f"  {state['state']} [label={_dot_text(label)}{style}]")
    for edge, label, width in _arrows(graph):
        lines.append(
            f"  {edge['source']} -> {edge['target']} [label={_dot_text(label)} penwidth={width:.1f}]"
        )
    return "\n".join([*lines, "}", ""])


def as_mermaid(graph: Drawing) -> str:
    lines, arrows = ["flowchart TD", "  %% pdfa-spark"], _arrows(graph)
    for state, label, ends in _nodes(graph):
        rings = 3 if ends else 2
        lines.append(f"  s{state['state']}{'(' * rings}{_mermaid_text(label)}{')' * rings}")
        if state["kind"] == "ground":
            lines.append(f"  style s{state['state']} stroke-dasharray:4")
    lines += [
        f"  s{edge['source']} -->|{_mermaid_text(label)}| s{edge['target']}" for edge, label, _ in arrows
    ]
    lines += [f"  linkStyle {at} stroke-width:{width:.1f}px" for at, (_, _, width) in enumerate(arrows)]
    return "\n".join([*lines, ""])


def _nodes(graph: Drawing) -> list[tuple[dict[str, Any], str, bool]]:
    """Each state with its label, and whether traces are shown to end there."""
    ends = {edge["source"]: edge["probability"] for edge in graph["edges"] if edge["target"] is None}
    nodes = []
    for state in graph["states"]:
        number = state["state"]
        label = "start" if number == START else str(number)
        nodes.append(
            (state, f"{label}\nend {_percent(ends[number])}" if number in ends else label, number in ends)
        )
    return nodes


def _arrows(graph: Drawing) -> list[tuple[dict[str, Any], str, float]]:
    """Each edge between two states, with its label and width."""
    edges = [edge for edge in graph["edges"] if edge["target"] is not None]
    busiest = max((edge["count"] for edge in edges), default=1.0)
    return [
        (
            edge,
            f"{edge['event']}\n{_percent(edge['probability'])}",
            0.8 + 4 * (edge["count"] / busiest) ** 0.75,
        )
        for edge in edges
    ]


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "<1%"


def _dot_text(text: str) -> str:
    """Graphviz reads entities and backslashes even within quotes, and no quoted piece may pass 16 KB."""
    text = re.sub(r"[\0-\10\13\14\16-\37]", lambda control: chr(0x2400 + ord(control[0])), text)
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": ""})
    return " + ".join(f'"{text[at : at + 2000].translate(escapes)}"' for at in range(0, len(text), 2000))


def _mermaid_text(text: str) -> str:
    """Mermaid reads HTML, Markdown and directives within quotes, so most punctuation goes as entities."""
    harmless = r"[^\W_]+(?:[-._][^\W_]+)*%?|[ \n,/=?]"
    escaped = re.sub(f"({harmless})|.", lambda part: part[1] or f"#{ord(part[0])};", text)
    return '"' + escaped.replace("\n", "<br>") + '"'


WRITERS: dict[str, Callable[[Drawing], str]] = {
    ".dot": as_dot,
    ".gv": as_dot,
    ".mmd": as_mermaid,
    ".json": as_json,
}
