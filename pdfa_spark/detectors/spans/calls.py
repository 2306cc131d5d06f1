"""The detector of spans that fail, or make other calls than their operation usually does.

It pays no heed to order, so it also judges the traces whose order the automaton cannot.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.causes import phrase
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.detectors.self_calibrated import SelfCalibrated, largest_bits, oddest_of_each
from pdfa_spark.detectors.spans.judged import FAILURE, OTHER_CALLS, Judged, OddSpans
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.detectors.spans.usual import UsualSpans
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.likeliest import events_at
from pdfa_spark.model.parts import Tables
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import FAILED


@dataclass(frozen=True, eq=False)
class CallsDetector(SelfCalibrated):
    """Its statistic is the rarest failure or pattern of calls in a trace."""

    name = "calls"
    statistics = ("span_calls",)
    share = TUNING.calls_share

    usual: UsualSpans
    held_out: HeldOut | None = None

    def to_tables(self) -> Tables:
        return {"calls_held_out": self.held_out.table} if self.held_out else {}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "CallsDetector | None":
        usual = UsualSpans.from_tables(tables, automaton)
        return cls(usual, HeldOut(tables["calls_held_out"])) if usual and "calls_held_out" in tables else None

    def applies_to(self, batch: Batch) -> bool:
        return batch.spans is not None

    def examine(self, traces: Traces) -> Evidence:
        odd = wrong_spans(self.usual, Judged.of(self.usual.sites, traces.batch, traces.running))
        if (excused := traces.excused("order", self.name)) is not None:
            odd = odd.take(~_follows_from(excused, traces, odd))
        return Evidence(largest_bits(odd, len(traces.batch), TUNING.ordinary_bits), odd)

    def blame(self, traces: Traces) -> Blame:
        """Blame the oddest span. Of failed ones it is the deepest, since its callers fail with it."""
        batch, odd = traces.batch, self.examine(traces).odd
        assert batch.spans is not None and batch.spans.ups is not None
        is_failure = odd.kinds == FAILURE
        failed = odd.events[is_failure]
        ups = batch.spans.ups[failed]
        is_origin = is_failure & ~np.isin(odd.events, (failed - ups)[ups > 0])
        oddest = oddest_of_each(odd._replace(bits=np.where(is_origin, np.inf, odd.bits)))
        places = oddest.events - batch.offsets[:-1]
        new = np.flatnonzero(traces.steps.symbols == UNKNOWN)  # a new operation says more than its caller
        owners, firsts = np.unique(np.searchsorted(batch.offsets, new, "right") - 1, return_index=True)
        is_moved = oddest.kinds[owners] != FAILURE
        places[owners[is_moved]] = (new[firsts] - batch.offsets[owners])[is_moved]
        words = pc.if_else(oddest.kinds == FAILURE, "error in", "unusual calls by")
        return Blame(places, oddest.reasons(), causes=phrase(words, events_at(batch, places)))


def wrong_spans(usual: UsualSpans, judged: Judged) -> OddSpans:
    trees = judged.trees
    bits, kinds = (
        usual.rate_calls(trees)[0] * judged.has_sure_calls,
        np.full(len(trees.sites), OTHER_CALLS, np.int8),
    )
    failed = np.flatnonzero(trees.flags & FAILED)
    of_failures = usual.failure_bits(trees.sites[failed])
    kinds[failed[of_failures > TUNING.ordinary_bits]] = FAILURE
    bits[failed] = np.maximum(bits[failed], of_failures)
    spans = np.flatnonzero(bits > TUNING.ordinary_bits)
    return OddSpans(spans, trees.owners[spans], bits[spans], kinds[spans])


def _follows_from(excused: Array, traces: Traces, odd: OddSpans) -> Array:
    """Whether each odd span follows from the `excused` steps of an accepted cause.

    One change of calls shows in several spans of its trace. A failure spreads only to the span's callers.
    """
    assert traces.batch.spans is not None and traces.batch.spans.ups is not None
    ups, has_excuse = traces.batch.spans.ups, np.logical_or.reduceat(excused, traces.steps.offsets[:-1])
    is_covered = np.delete(excused, traces.steps.ends) & (traces.batch.spans.flags & FAILED > 0)
    for span in odd.events[(odd.kinds == FAILURE) & has_excuse[odd.owners]][::-1]:
        is_covered[span - ups[span]] |= is_covered[span]
    return np.where(odd.kinds == FAILURE, is_covered[odd.events], has_excuse[odd.owners])
