"""The stages of a process with too many kinds of event to draw.

A few events that most cases have serve as milestones. A case is in the stage of the furthest milestone that
it has passed, so it never goes back, and the graph of the stages has few paths.
"""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.model.walk import walk
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.traces.alphabet import END


class Milestones(NamedTuple):
    symbols: Array  # in the order in which cases pass them

    @staticmethod
    def of(traces: Traces) -> "Milestones | None":
        """Choose, for each of some equal parts of a case, the commonest event that tends to come first there.

        None if too few parts have an event that most cases share.
        """
        batch, owners = traces.batch, _owners(traces)
        firsts = np.unique(arc_keys(owners, traces.steps.symbols), return_index=True)[1]
        symbols, owners = traces.steps.symbols[firsts], owners[firsts]
        progress = (firsts - batch.offsets[owners]) / batch.lengths[owners]
        cases = np.bincount(symbols, batch.weights[owners])
        usual_progress = np.bincount(symbols, batch.weights[owners] * progress) / cases.clip(1)

        shared = np.flatnonzero(cases > TUNING.most_cases * batch.weights.sum())
        shared = shared[np.lexsort((usual_progress[shared], -cases[shared]))]
        parts = (TUNING.stages * usual_progress[shared]).astype(np.int64)
        chosen = shared[np.unique(parts, return_index=True)[1]]
        return Milestones(chosen) if len(chosen) >= TUNING.fewest_stages else None

    def reached(self, traces: Traces) -> Array:
        """For each event, the furthest milestone of its case so far, or END before the first."""
        symbols, count = traces.steps.symbols, len(self.symbols)
        ranks = np.zeros(max(symbols.max(initial=0), self.symbols.max()) + 1, np.int64)
        ranks[self.symbols] = 1 + np.arange(count)
        floors = _owners(traces) * (count + 1)  # so that the running maximum starts afresh in each case
        furthest = np.maximum.accumulate(floors + ranks[symbols]) - floors
        return np.append(END, self.symbols).astype(np.int32)[furthest]

    def only_in(self, traces: Traces) -> Traces:
        """Keep only the events at which a case enters a stage."""
        reached, batch = self.reached(traces), traces.batch
        before = np.roll(reached, 1)
        before[batch.offsets[:-1][batch.lengths > 0]] = END
        entries = batch.only_events(reached != before)
        return traces._replace(batch=entries, steps=walk(traces.automaton, entries))

    def contents(self, traces: Traces) -> dict[str, Array]:
        """Count each `symbol` within the stage of each `milestone`. The largest `count` comes first."""
        keys, places = np.unique(arc_keys(self.reached(traces), traces.steps.symbols), return_inverse=True)
        counts = np.bincount(places, traces.batch.weights[_owners(traces)], len(keys))
        order = np.argsort(-counts, kind="stable")
        milestones, symbols = split_keys(keys[order])
        return {"milestone": milestones, "symbol": symbols, "count": counts[order]}


def _owners(traces: Traces) -> Array:
    return np.repeat(np.arange(len(traces.batch)), traces.batch.lengths)
