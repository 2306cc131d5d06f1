"""Cross-validation of the detector of unusual values, on the sample of cases."""

import numpy as np
import pyarrow as pa

from pdfa_spark.detectors.attributes.cases import KeptValues
from pdfa_spark.detectors.attributes.counts import AttributeCounts
from pdfa_spark.detectors.attributes.detector import Attributes
from pdfa_spark.detectors.attributes.value_counts import ValueCounts, places_in
from pdfa_spark.detectors.calibration import FOLDS, HeldOut
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.self_calibrated import FEWEST_CASES
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch


def attributes_detector(automaton: Automaton, counts: AttributeCounts, kept: KeptValues) -> Attributes | None:
    """The detector of these counts, calibrated on a sample of their cases. None if there are too few.

    Each fold is measured by the counts less its own. Folds are periods, since who does what changes in time.
    """
    cases = kept.batch
    if len(cases) < FEWEST_CASES:
        return None
    folds = np.array_split(np.arange(len(cases)), FOLDS)
    earlier, latest = cases.take(np.concatenate(folds[:-1])), cases.take(folds[-1])
    turnover = {column: _turnover(own, column, earlier, latest) for column, own in counts.columns.items()}
    measured = []
    for rows in folds:
        fold = cases.take(rows)
        detector = Attributes(counts.without(fold, kept.weights[rows]), turnover)
        measured.append(HeldOut.measured([detector], Traces.of(automaton, fold)))
    return Attributes(counts, turnover, HeldOut.joined(measured))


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
