"""What the page needs to know of a judged log, summed up batch by batch. Its size is bounded."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.spans.views import Calls
from pdfa_spark.detectors.verdicts import BaseJudge
from pdfa_spark.report.cases import case_keys
from pdfa_spark.report.causes import CausePlaces
from pdfa_spark.report.figures import GraphFigures, passages_of
from pdfa_spark.report.graphs import BoxGraph
from pdfa_spark.report.new_steps import NewSteps
from pdfa_spark.report.spans import calls_in
from pdfa_spark.report.statuses import NORMAL, Statuses, statuses_of
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.scoring.judging import Judged
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.scores import case_rows

ODDEST_FIRST = [("status", "ascending"), ("deviation", "descending"), ("key", "ascending")]


@dataclass(frozen=True, eq=False)
class Digest:
    figures: dict[str, GraphFigures]  # of each graph
    new_steps: dict[str, NewSteps]
    causes: CausePlaces
    statuses: Statuses
    worst: pa.Table  # the `key` of the oddest cases, flagged or not
    p_value_bins: Counter[tuple[int, bool]]  # cases by the bin of -log10(p), and by their verdict
    calls: Calls  # between services, if the cases are trees of spans
    events: int
    period: list[Any]  # the times of the first and the last event; empty if the log tells no dates

    @staticmethod
    def of(graphs: dict[str, BoxGraph], traces: Traces, rows: pa.RecordBatch) -> "Digest":
        keys, routes = case_keys(traces.batch), {name: graph.route(traces) for name, graph in graphs.items()}
        bins = np.floor(-TUNING.bins_per_decade * np.log10(np.fmin(rows["p_value"], 1))).astype(np.int64)
        found, sizes = np.unique(2 * bins + np.asarray(rows["anomaly"]), return_counts=True)
        period = pc.min(rows["start"]).as_py(), pc.max(rows["end"]).as_py()
        passages = passages_of(graphs, traces, routes)
        return Digest(
            {name: GraphFigures.of(graphs[name], passage, keys) for name, passage in passages.items()},
            {name: NewSteps.of(passage.traces, passage.route, keys) for name, passage in passages.items()},
            CausePlaces.of(traces, rows, routes, keys),
            Statuses.of(traces.batch, rows),
            _worst(pa.table({"status": rows["status"], "deviation": rows["deviation"], "key": keys})),
            Counter({(int(at) // 2, bool(at % 2)): int(size) for at, size in zip(found, sizes, strict=True)}),
            calls_in(traces.batch),
            len(traces.batch.codes),
            [time for time in period if time],
        )

    def __add__(self, other: "Digest") -> "Digest":
        times = sorted(self.period + other.period)
        return Digest(
            {name: figures.plus(other.figures[name]) for name, figures in self.figures.items()},
            {name: steps.plus(other.new_steps[name]) for name, steps in self.new_steps.items()},
            self.causes + other.causes,
            self.statuses.plus(other.statuses),
            _worst(pa.concat_tables([self.worst, other.worst])),
            self.p_value_bins + other.p_value_bins,
            self.calls + other.calls,
            self.events + other.events,
            times[:1] + times[-1:],
        )


def _worst(cases: pa.Table) -> pa.Table:
    """The oddest anomalies, first those that count toward the verdict, and the oddest few other cases."""
    is_normal = pc.equal(cases["status"], NORMAL)
    sides = (pc.invert(is_normal), TUNING.max_flagged), (is_normal, TUNING.near_misses)
    kept = [(cases.filter(side), limit) for side, limit in sides]
    return pa.concat_tables(
        side.take(pc.select_k_unstable(side, limit, ODDEST_FIRST)) if len(side) else side
        for side, limit in kept
    )


def digest_of(graphs: dict[str, BoxGraph], judge: BaseJudge, layout: Layout, judged: Judged) -> Digest:
    return Digest.of(graphs, judged.verdicts.traces, page_rows(judge, layout, judged))


def page_rows(judge: BaseJudge, layout: Layout, judged: Judged) -> pa.RecordBatch:
    """Those of `score`, with `status` and `cause`. In an audit, `p_value` is NaN."""
    rows = case_rows(judge, judged.verdicts, judged.reviewed, layout)
    rows = rows.select(layout.own_schema.names)  # a kept column may have any name
    return rows.append_column("status", statuses_of(judged)).append_column(
        "cause", judged.reviewed.explained.causes
    )
