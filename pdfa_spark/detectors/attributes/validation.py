"""Cross-validation of the detector of unusual values, on the sample of cases."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.attributes.cases import KeptValues
from pdfa_spark.detectors.attributes.counts import AttributeCounts
from pdfa_spark.detectors.attributes.detector import AttributeDetector
from pdfa_spark.detectors.attributes.value_counts import ValueCounts, places_in
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.validation import Fold, held_out_of
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch


def with_turnover(counts: AttributeCounts, cases: Batch) -> AttributeDetector:
    """The detector of these counts. The last of the sampled cases tell how often new values come."""
    *earlier, latest = _periods(cases)
    before, recent = cases.take(np.concatenate(earlier)), cases.take(latest)
    return AttributeDetector(
        counts, {column: _turnover(own, column, before, recent) for column, own in counts.columns.items()}
    )


def calibrated(detector: AttributeDetector, automaton: Automaton, kept: KeptValues) -> AttributeDetector:
    """Calibrate the detector on the kept cases. Each fold is measured by the counts less its own."""

    def fold(rows: Array) -> Fold:
        cases = kept.batch.take(rows)
        others = detector.counts.without(cases, kept.weights[rows])
        return Fold(automaton, [replace(detector, counts=others, final=detector.counts)], cases)

    return replace(detector, held_out=held_out_of(map(fold, _periods(kept.batch))))


def _periods(cases: Batch) -> list[Array]:
    """The rows of each fold. Folds are periods, since who does what changes in time."""
    return np.array_split(np.arange(len(cases)), DETECTORS_TUNING.folds)


def _turnover(counts: ValueCounts, column: str, earlier: Batch, latest: Batch) -> pa.Table:
    """For each counted event, the share of the latest cases' values that no earlier case had anywhere.

    The share over all events counts as one more case, for the events that the latest cases lack.
    """
    known, recent = earlier.attributes[column].trimmed().names, ValueCounts.of(latest, column)
    is_new = (places_in(known, recent.values.names) == len(known))[recent.values.codes]
    new, totals = recent.by_event(recent.counts * is_new), recent.by_event(recent.counts)
    shares = (new + new.sum() / max(1.0, totals.sum())) / (totals + 1)
    events = counts.events.names
    return pa.table({"event": events, "share": shares[places_in(recent.events.names, events)]})
