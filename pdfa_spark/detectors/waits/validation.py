"""Cross-validation of the time detector, on the sample of timed cases."""

from dataclasses import replace
from functools import reduce

import numpy as np

from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.validation import Fitted, Fold, held_out_of
from pdfa_spark.detectors.waits.counting import count_waits, full_weight_length
from pdfa_spark.detectors.waits.detector import WaitDetector
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.learning.graph import Counts
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch


def calibrated(detector: WaitDetector, automaton: Automaton, cases: Batch) -> WaitDetector:
    """The detector with the statistics of a sample of cases.

    Each fold is measured by the waits of the other folds alone. The model's own counts would not do, even
    less the fold's: they have been corrected and have decayed, so some of each held-out wait would remain.
    """
    waits, longest = detector.waits, full_weight_length(cases)
    batches = [
        cases.take(np.arange(fold, len(cases), DETECTORS_TUNING.folds))
        for fold in range(DETECTORS_TUNING.folds)
    ]
    counts = [count_waits(automaton, waits.steps, longest, batch) for batch in batches]

    def fold(number: int) -> Fold:
        others = reduce(Counts.merge, counts[:number] + counts[number + 1 :])
        fitted = replace(detector, waits=Waits.of_cells(waits.alphabet, waits.steps, *others))
        return Fold(automaton, [fitted], batches[number])

    folds = map(fold, range(DETECTORS_TUNING.folds))
    return replace(detector, held_out=held_out_of(folds, Fitted(automaton, [detector])))
