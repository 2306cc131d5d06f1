"""What several experiments need: samples ready for a test, and lines on a plot."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import distinct

Rows = list[dict[str, Any]]


def drawn(source: Automaton, size: int, seed: int) -> Batch:
    return Batch.concat(list(distinct([sample_batch(source, size, seed)])))


def held(batch: Batch, alphabet: Alphabet) -> Multisets:
    traces = EmbeddedEngine().distribute([Segments.whole(batch)])
    return Multisets(traces, alphabet, int(batch.weights.sum()), int(batch.weights @ batch.lengths))


def started_at(exact: Automaton, state: int) -> Automaton:
    """D_q: the automaton, which has no back-offs, with this state and the start swapped."""
    numbers = np.append(np.arange(exact.size), -1).astype(np.int32)
    numbers[[START, state]] = state, START
    order = np.lexsort((exact.symbols, numbers[exact.sources]))
    arcs = {"sources": numbers[exact.sources], "targets": numbers[exact.targets]}
    arcs |= {"symbols": exact.symbols, "probs": exact.probs}
    return replace(exact, **{name: column[order] for name, column in arcs.items()})


def plot(axes: Axes, rows: Rows, x: str, lines: Sequence[str], **settings: Any) -> None:
    """One line for each column. Bounds and computed values are dashed. `settings` go to `Axes.set`."""
    for line in lines:
        points = [(row[x], row[line]) for row in rows if row.get(line) is not None]
        axes.plot(
            *zip(*points, strict=True),
            "--" if "bound" in line or "computed" in line else "o-",
            label=line,
            ms=4,
        )
    axes.set(xlabel=x, **settings)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small")
