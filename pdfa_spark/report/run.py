"""A judged log in brief, for the page.

A first pass sums up each batch where it lies, and chooses cases by their keys. A second one fetches those.
So the driver receives a bounded amount, and the result is the same for any partitioning.
"""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.verdicts import BaseJudge
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.report.cases import case_keys, held_cases, pack_cases, stretch_for
from pdfa_spark.report.causes import CauseCounts
from pdfa_spark.report.figures import NO_EXAMPLE, GraphFigures, StepTimes
from pdfa_spark.report.graphs import BoxGraph
from pdfa_spark.report.new_steps import NewSteps
from pdfa_spark.report.packing import Packed, packed
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.report.views import Views
from pdfa_spark.scoring.judging import Judged, When, judge_log
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.scores import case_rows
from pdfa_spark.scoring.tally import Sums, Tally
from pdfa_spark.traces.batch import Batch


@dataclass(frozen=True, eq=False)
class Digest:
    figures: dict[str, GraphFigures]  # of each graph
    new_steps: dict[str, NewSteps]
    causes: CauseCounts
    worst: pa.Table  # the `key` of the oddest cases, flagged or not
    p_value_bins: Counter[tuple[int, bool]]  # cases by the bin of -log10(p), and by their verdict
    period: list[Any]  # the times of the first and the last event; empty if the log tells no dates

    @staticmethod
    def of(graphs: dict[str, BoxGraph], traces: Traces, rows: pa.RecordBatch) -> "Digest":
        keys, routes = case_keys(traces.batch), {name: graph.route(traces) for name, graph in graphs.items()}
        bins = np.floor(-TUNING.bins_per_decade * np.log10(np.fmin(rows["p_value"], 1))).astype(np.int64)
        found, sizes = np.unique(2 * bins + np.asarray(rows["anomaly"]), return_counts=True)
        period = pc.min(rows["start"]).as_py(), pc.max(rows["end"]).as_py()
        times = StepTimes.of(traces)
        return Digest(
            {name: GraphFigures.of(graphs[name], routes[name], traces, times, keys) for name in graphs},
            {name: NewSteps.of(traces, route, keys) for name, route in routes.items()},
            CauseCounts.of(traces, rows, routes, keys),
            _worst(pa.table({"anomaly": rows["anomaly"], "deviation": rows["deviation"], "key": keys})),
            Counter({(int(at) // 2, bool(at % 2)): int(size) for at, size in zip(found, sizes, strict=True)}),
            [time for time in period if time],
        )

    def __add__(self, other: "Digest") -> "Digest":
        times = sorted(self.period + other.period)
        return Digest(
            {name: figures.plus(other.figures[name]) for name, figures in self.figures.items()},
            {name: steps.plus(other.new_steps[name]) for name, steps in self.new_steps.items()},
            self.causes + other.causes,
            _worst(pa.concat_tables([self.worst, other.worst])),
            self.p_value_bins + other.p_value_bins,
            times[:1] + times[-1:],
        )


def _worst(cases: pa.Table) -> pa.Table:
    """The oddest flagged cases, and the oddest few of the others."""
    order = [("deviation", "descending"), ("key", "ascending")]
    sides = (cases["anomaly"], TUNING.max_flagged), (pc.invert(cases["anomaly"]), TUNING.near_misses)
    kept = [(cases.filter(side), limit) for side, limit in sides]
    return pa.concat_tables(
        side.take(pc.select_k_unstable(side, limit, order)) if len(side) else side for side, limit in kept
    )


def digest_run(
    views: Views, batches: Dataset[Batch], judge: BaseJudge, is_dated: bool
) -> tuple[Tally, dict[str, Any]]:
    """The tally of a log, and what the page shows of it. The batches are read twice, so keep them."""
    graphs = {name: view.graph for name, view in views.by_name.items()}
    nothing = Batch.from_lists([])
    layout, judging = Layout(is_dated=is_dated, added=judge.columns), partial(_with_digest, graphs)
    tally = judge_log(judge, batches, layout, When.ON_DEMAND, judging).tally()
    digest = tally.of_caller.get("digest") or _digest(
        graphs, judge, layout, Judged.of(judge, layout, nothing)
    )

    wanted = np.union1d(digest.worst["key"], _example_keys(views, digest))
    fetch = partial(_fetch, judge, layout, wanted)
    cases = pa.concat_tables(batches.map(fetch).gather() or [fetch(nothing)])
    cases = cases.take(np.unique(cases["key"], return_index=True)[1])

    def numbers(keys: Array) -> Array:
        """The place of each key among the cases, or -1."""
        return np.where(np.isin(keys, wanted), np.searchsorted(cases["key"], keys), -1).astype(np.int32)

    def pack_rows(rows: pa.Table) -> Packed:
        return packed(**rows.drop_columns("example").to_pydict(), example=numbers(rows["example"]))

    return tally, {
        "figures": {
            name: {kind: each.pack(examples=numbers(each.examples)) for kind, each in both._asdict().items()}
            for name, both in digest.figures.items()
        },
        "causes": pack_rows(digest.causes.table),
        "newSteps": {name: pack_rows(steps.table) for name, steps in digest.new_steps.items()},
        "events": tally.new_events.events,
        "running": judge.running,
        "hasAllCauses": digest.causes.is_complete,
        "cases": pack_cases(cases),
        "flaggedLimit": TUNING.max_flagged,
        "nearMisses": numbers(digest.worst.filter(pc.invert(digest.worst["anomaly"]))["key"]),
        "binsPerDecade": TUNING.bins_per_decade,
        "bins": [[*key, size] for key, size in sorted(digest.p_value_bins.items())],
        "period": [f"{time:%Y-%m-%d %H:%M}" for time in digest.period],
    }


def _with_digest(graphs: dict[str, BoxGraph], judge: BaseJudge, layout: Layout, batch: Batch) -> Judged:
    judged = Judged.of(judge, layout, batch)
    return judged._replace(sums=Sums(digest=_digest(graphs, judge, layout, judged)))


def _digest(graphs: dict[str, BoxGraph], judge: BaseJudge, layout: Layout, judged: Judged) -> Digest:
    return Digest.of(graphs, judged.verdicts.traces, _rows(judge, layout, judged))


def _rows(judge: BaseJudge, layout: Layout, judged: Judged) -> pa.RecordBatch:
    """Those of `score`, one for each trace, and always with `attribute`. In an audit, `p_value` is NaN."""
    rows = case_rows(judge, judged.verdicts, judged.reviewed, layout)
    has_attribute = "attribute" in rows.schema.names
    return rows if has_attribute else rows.append_column("attribute", pa.nulls(len(rows), pa.string()))


def _example_keys(views: Views, digest: Digest) -> Array:
    """The cases to show: first one for each cause, for all that the slider draws and for each event."""
    drawn = [digest.figures["journeys"].steps.examples[views.journeys]]
    for name, view in views.by_name.items():
        steps, figures = view.ranking.edges, digest.figures[name]
        drawn += [figures.steps.examples[steps], figures.boxes.examples[view.graph.targets[steps].clip(0)]]
    wishes = [
        np.asarray(digest.causes.table["example"][: TUNING.examples_of_causes]),
        *(examples.min(axis=1) for examples in [*drawn, digest.figures["events"].boxes.examples]),
        *(
            np.asarray(steps.table["example"][: TUNING.examples_of_new_steps])
            for steps in digest.new_steps.values()
        ),
        *(examples.ravel() for examples in drawn),
        *(each.examples.ravel() for figures in digest.figures.values() for each in figures),
    ]
    keys = pc.unique(pa.array(np.concatenate(wishes))).to_numpy()  # in order of first appearance
    return keys[keys != NO_EXAMPLE][: TUNING.max_examples]


def _fetch(judge: BaseJudge, layout: Layout, wanted: Array, batch: Batch) -> pa.Table:
    keys, rows = np.unique(case_keys(batch), return_index=True)
    judged = Judged.of(judge, layout, batch.take(rows[np.isin(keys, wanted)]))
    return held_cases(
        judged.verdicts.traces, _rows(judge, layout, judged), stretch_for(len(wanted)), judge.odd_nats
    )
