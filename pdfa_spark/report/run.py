"""A judged log in brief, for the page.

A first pass sums up each batch where it lies, and chooses cases by their keys. A second one fetches those.
So the driver receives a bounded amount, and the result is the same for any partitioning.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.verdicts import BaseJudge
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.model.record import Model
from pdfa_spark.report.cases import case_keys, held_cases, pack_cases, stretch_for
from pdfa_spark.report.digest import ODDEST_FIRST, Digest, digest_of, page_rows
from pdfa_spark.report.figures import NO_EXAMPLE
from pdfa_spark.report.graphs import BoxGraph
from pdfa_spark.report.packing import Packed, packed
from pdfa_spark.report.spans import pack_call_map, pack_waterfalls
from pdfa_spark.report.statuses import NORMAL
from pdfa_spark.report.tuning import TUNING
from pdfa_spark.report.views import Views
from pdfa_spark.scoring.judging import Judged, JudgedLog, When, judge_log
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.scoring.scores import case_names
from pdfa_spark.scoring.summary import Summary
from pdfa_spark.scoring.tally import Sums
from pdfa_spark.traces.batch import Batch


class JudgedRun(NamedTuple):
    """A log after the first pass."""

    log: JudgedLog
    digest: Digest
    with_cases: Callable[["Wanted"], Dataset[Judged]]  # gives batches that have at least those cases

    @staticmethod
    def judging(views: Views, batches: Dataset[Batch], judge: BaseJudge, is_dated: bool) -> "JudgedRun":
        """Judge the batches, and sum them up in the same pass. They are read twice, so keep them."""
        judging = partial(_with_digest, views.graphs)
        log = judge_log(judge, batches, Layout(is_dated=is_dated), When.ON_DEMAND, judging)
        return JudgedRun(
            log,
            log.tally().of_caller.get("digest") or digest_of(views.graphs, judge, log.layout, _nothing(log)),
            lambda wanted: batches.map(wanted.taken_from).map(partial(Judged.of, judge, log.layout)),
        )

    @staticmethod
    def of(views: Views, log: JudgedLog) -> "JudgedRun":
        """Sum up a log whose cases can only be judged together, as those of a state."""
        digesting = partial(digest_of, views.graphs, log.judge, log.layout)
        return JudgedRun(
            log, log.batches.map(digesting).fold(add) or digesting(_nothing(log)), lambda _: log.batches
        )


class Wanted(NamedTuple):
    """The cases whose events the page is to hold."""

    keys: Array
    ids: list[str]

    def rows_in(self, batch: Batch) -> Array:
        keys, rows = np.unique(case_keys(batch), return_index=True)
        is_named = np.asarray(pc.is_in(case_names(batch), pa.array(self.ids, pa.string())))
        return np.asarray(rows[np.isin(keys, self.keys) | is_named[rows]])

    def taken_from(self, batch: Batch) -> Batch:
        return batch.take(self.rows_in(batch))


def pack_run(model: Model, views: Views, run: JudgedRun, summary: Summary) -> dict[str, Any]:
    """Give what the page shows of a log. It holds every case that the `summary` names as an example."""
    digest, judge = run.digest, run.log.judge
    named = [case for each in (*summary.causes, *summary.slow_services) for case in each.get("examples", ())]
    wanted = Wanted(np.union1d(digest.worst["key"], _example_keys(views, digest)), named)
    oddest = digest.worst.sort_by(ODDEST_FIRST)["key"][: TUNING.waterfalls]
    fetch = partial(_fetch, judge, run.log.layout, wanted, Wanted(np.asarray(oddest), named))
    fetched = run.with_cases(wanted).map(fetch).gather() or [fetch(_nothing(run.log))]
    cases = pa.concat_tables(table for table, _ in fetched)
    cases = cases.take(np.unique(cases["key"], return_index=True)[1])

    def numbers(keys: Array) -> Array:
        """The place of each key among the cases, or -1."""
        return np.where(np.isin(keys, cases["key"]), np.searchsorted(cases["key"], keys), -1).astype(np.int32)

    def pack_rows(rows: pa.Table) -> Packed:
        return packed(**rows.drop_columns("example").to_pydict(), example=numbers(rows["example"]))

    return {
        "summary": summary,
        "figures": {
            name: {kind: each.pack(examples=numbers(each.examples)) for kind, each in both._asdict().items()}
            for name, both in digest.figures.items()
        },
        "causePlaces": pack_rows(digest.causes.table),
        "newSteps": {name: pack_rows(steps.table) for name, steps in digest.new_steps.items()},
        "events": digest.events,
        "running": judge.running,
        "hasAllPlaces": digest.causes.is_complete,
        "cases": pack_cases(cases),
        "callMap": pack_call_map(digest.calls, run.log.tally().of_detectors.get("own_time")),
        "waterfalls": pack_waterfalls(model, [trees for _, trees in fetched if trees is not None]),
        "statuses": digest.statuses.pack(),
        "statusLimit": TUNING.max_statuses,
        "flaggedLimit": TUNING.max_flagged,
        "nearMisses": numbers(digest.worst.filter(pc.equal(digest.worst["status"], NORMAL))["key"]),
        "binsPerDecade": TUNING.bins_per_decade,
        "bins": [[*key, size] for key, size in sorted(digest.p_value_bins.items())],
        "period": [f"{time:%Y-%m-%d %H:%M}" for time in digest.period],
    }


def _with_digest(graphs: dict[str, BoxGraph], judge: BaseJudge, layout: Layout, batch: Batch) -> Judged:
    judged = Judged.of(judge, layout, batch)
    return judged._replace(sums=Sums(digest=digest_of(graphs, judge, layout, judged)))


def _nothing(log: JudgedLog) -> Judged:
    return Judged.of(log.judge, log.layout, Batch.from_lists([]))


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


def _fetch(
    judge: BaseJudge, layout: Layout, wanted: Wanted, with_spans: Wanted, judged: Judged
) -> tuple[pa.Table, Batch | None]:
    """Give the rows of the `wanted` cases, and if they are trees of spans, those `with_spans` whole."""
    traces, batch = judged.verdicts.traces, judged.verdicts.traces.batch
    rows, stretch = wanted.rows_in(batch), stretch_for(len(wanted.keys) + len(wanted.ids))
    held = held_cases(traces.take(rows), page_rows(judge, layout, judged).take(rows), stretch, judge.odd_nats)
    return held, None if batch.spans is None else replace(with_spans.taken_from(batch), input_rows=None)
