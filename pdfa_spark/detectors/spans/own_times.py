"""The detector of spans whose own time is much longer than is usual for their site."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.causes import phrase
from pdfa_spark.detectors.detector import Blame, Counted, Evidence, Findings, Traces
from pdfa_spark.detectors.self_calibrated import SelfCalibrated, largest_bits, oddest_of_each
from pdfa_spark.detectors.spans.judged import TOO_SLOW, Judged, OddSpans
from pdfa_spark.detectors.spans.naming import ServiceTally
from pdfa_spark.detectors.spans.sites import NONE
from pdfa_spark.detectors.spans.sums import SpanSums
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.detectors.spans.usual import UsualSpans
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.model.parts import Tables
from pdfa_spark.model.reading import Reading
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import MICROSECONDS


@dataclass(frozen=True, eq=False)
class OwnTimeDetector(SelfCalibrated):
    """Its statistic is the oddest own time of a trace. It also sums up all that points to a service."""

    name = "own_time"
    statistics = ("own_time",)
    columns = pa.schema({"own_time": pa.float64(), "usual_own_time": pa.float64()})
    share = TUNING.time_share

    usual: UsualSpans
    sums: SpanSums
    held_out: HeldOut | None = None

    def to_tables(self) -> Tables:
        return {"own_time_held_out": self.held_out.table} if self.held_out else {}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "OwnTimeDetector | None":
        usual, sums = UsualSpans.from_tables(tables, automaton), SpanSums.from_tables(tables, automaton)
        held_out = tables.get("own_time_held_out")
        return cls(usual, sums, None if held_out is None else HeldOut(held_out)) if usual and sums else None

    @classmethod
    def facts(cls, model: Model) -> dict[str, Any]:
        usual = model.part(UsualSpans)
        return {"judges_time": True, "services": len(usual.sites.service_names)} if usual else {}

    def applies_to(self, batch: Batch) -> bool:
        return batch.spans is not None

    def examine(self, traces: Traces) -> Evidence:
        odd = traces.without_excused(slow_spans(self.usual, self.judged(traces)), self.name)
        return Evidence(largest_bits(odd, len(traces.batch), TUNING.ordinary_bits), odd)

    def blame(self, traces: Traces) -> Blame:
        return self.blame_slowest(traces, self.examine(traces).odd)

    def blame_slowest(self, traces: Traces, odd: OddSpans) -> Blame:
        """Blame the one of the `odd` spans of each trace that lost most time. A link is named as one."""
        batch, sites, trees = traces.batch, self.usual.sites, self.judged(traces).trees
        odd = odd.take(odd.bits >= largest_bits(odd, len(batch), -np.inf)[odd.owners] / 2)
        lost = trees.own_times[odd.events] - self.usual.medians[trees.sites[odd.events]]
        slowest = oddest_of_each(odd._replace(bits=lost))
        places, at = slowest.events - batch.offsets[:-1], trees.sites[slowest.events]
        caller, callee = (
            sites.service_names.take(pa.array(of_sites[at], mask=~sites.is_link[at]))
            for of_sites in (sites.services, sites.callees)
        )
        of_links, of_work = (
            phrase("slow link from", caller, "to", callee),
            phrase("slow", events_at(batch, places)),
        )
        return Blame(places, slowest.reasons(), causes=of_links.fill_null(of_work))

    def describe(
        self, traces: Traces, findings: Findings | None, owners: Array, places: Array
    ) -> dict[str, pa.Array]:
        if findings is None or not len(traces.batch.codes):
            return {}
        batch, trees = traces.batch, self.judged(traces).trees
        is_span = (places >= 0) & (places < batch.lengths[owners])
        spans = (batch.offsets[owners] + places) * is_span
        usual, is_unknown = self.usual.medians[trees.sites[spans]], trees.sites[spans] == NONE
        return {
            "own_time": pa.array(trees.own_times[spans] / MICROSECONDS, mask=~is_span),
            "usual_own_time": pa.array(usual / MICROSECONDS, mask=~is_span | is_unknown),
        }

    def sum_up(self, traces: Traces, findings: Findings, counted: Counted, reading: Reading) -> ServiceTally:
        """Traces whose causes are accepted are left out. In an audit, only flagged spans count as slow."""
        judged, slow = self.judged(traces), None
        is_counted = judged.newly_sure(counted.is_new) & ~counted.is_accepted[judged.trees.owners]
        if self.held_out is None:
            slow = findings.odd.events, np.full(len(findings.odd.events), np.inf)
        judged = judged._replace(is_running=judged.is_running | counted.is_accepted)
        return ServiceTally.of(self.usual, self.sums, traces.batch, judged, is_counted, slow)

    def judged(self, traces: Traces) -> Judged:
        return Judged.of(self.usual.sites, traces.batch, traces.running)


def slow_spans(usual: UsualSpans, judged: Judged) -> OddSpans:
    spans, bits = usual.slow_spans(judged.trees)
    odd = OddSpans(spans, judged.trees.owners[spans], bits, np.full(len(spans), TOO_SLOW))
    return odd.take(judged.is_sure[spans])
