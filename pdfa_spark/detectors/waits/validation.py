"""Cross-validation of the time detector, on the sample of timed cases."""

from functools import reduce

import numpy as np

from pdfa_spark.detectors.calibration import FOLDS, HeldOut
from pdfa_spark.detectors.detector import Traces
from pdfa_spark.detectors.self_calibrated import FEWEST_CASES
from pdfa_spark.detectors.waits.counting import TimedWalk, count_waits, full_weight_length
from pdfa_spark.detectors.waits.detector import Time
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.learning.graph import Counts
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch


def time_detector(automaton: Automaton, waits: Waits, cases: Batch) -> Time | None:
    """The detector of these waits, calibrated on a sample of cases. None if there are too few.

    Each fold is measured by the waits of the other folds alone. The model's own counts would not do, even
    less the fold's: they have been corrected and have decayed, so some of each held-out wait would remain.
    """
    if len(cases) < FEWEST_CASES or not waits.counts.any():
        return None
    usual_length, longest = float(cases.lengths.mean()), full_weight_length(cases)
    batches = (cases.take(np.arange(fold, len(cases), FOLDS)) for fold in range(FOLDS))
    folds = [TimedWalk.of(automaton, waits.steps, longest, batch) for batch in batches]
    counts, measured = [count_waits(fold) for fold in folds], []
    for fold, own in zip(folds, counts, strict=True):
        others = reduce(Counts.merge, (each for each in counts if each is not own))
        detector = Time(Waits.of_cells(waits.alphabet, waits.steps, *others), usual_length)
        traces = Traces(automaton, fold.batch, np.zeros(len(fold.batch), bool), fold.steps)
        measured.append(HeldOut.measured([detector], traces))
    return Time(waits, usual_length, HeldOut.joined(measured))
