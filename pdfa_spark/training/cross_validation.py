"""Cross-validation on the driver's sample. It calibrates a model and measures its fit, and adds no pass."""

from collections.abc import Callable, Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.hashing import mixed
from pdfa_spark.core.progress import unannounced
from pdfa_spark.detectors.detector import Detector
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.validation import Fold, Validation, held_out_of, validate
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import content_digest
from pdfa_spark.training.tuning import TUNING


class Fitted(NamedTuple):
    model: Model
    detectors: Sequence[Detector]


def splits(drawn: Sample) -> Iterator[tuple[Segments, Segments]]:
    """For each fold, the traces to learn from and those that are held out.

    Copy i of a trace goes to fold (hash + i) mod 5, so that a common trace is never wholly unseen.
    """
    if not drawn.complete:  # half of it calibrates about as well, in half the time and memory
        drawn = Sample.draw(drawn.segments, drawn.budget // 2, 0, drawn.threshold)
    sample = drawn.copies()
    weights = sample.batch.weights
    salt = content_digest(sample.identities, weights)  # so that no trace is the held-out one in every log
    first_fold = (mixed(sample.identities, salt) % DETECTORS_TUNING.folds).astype(np.int64)
    for fold in range(
        np.clip(
            DETECTORS_TUNING.folds * TUNING.all_folds_events // (1 + len(sample.batch.codes)),
            1,
            DETECTORS_TUNING.folds,
        )
    ):
        held_out = (
            weights + DETECTORS_TUNING.folds - 1 - (fold - first_fold) % DETECTORS_TUNING.folds
        ) // DETECTORS_TUNING.folds
        if 0 < held_out.sum() < weights.sum():
            yield sample.weighted(weights - held_out), sample.weighted(held_out)


def cross_validate(sample: Sample, fit: Callable[[Corpus], Fitted]) -> Validation | None:
    """Fit a model to each fold, and measure the traces that it did not see. None if there are too few."""

    def fold(seen: Segments, unseen: Segments) -> Fold:
        with unannounced():
            model, detectors = fit(Corpus.of_sample(seen))
        # A part of a trace has fewer chances to surprise, so only ended ones are measured.
        return Fold(model.automaton, detectors, unseen.take(np.flatnonzero(unseen.ended)).batch)

    return validate(starmap(fold, splits(sample)))


def validate_on_itself(automaton: Automaton, detectors: Sequence[Detector], batch: Batch) -> Validation:
    """Measure traces with the very model that is to be calibrated, where nothing can be held out."""
    return Validation(held_out_of([Fold(automaton, detectors, batch)]), None)


def own_sample(automaton: Automaton) -> Sample:
    """Draw traces from an automaton that has too few real ones to be calibrated on."""
    longest = TUNING.own_events // TUNING.pilot_traces
    mean_length = sample_batch(automaton, TUNING.pilot_traces, max_length=longest).lengths.mean()
    traces = min(TUNING.own_traces, int(TUNING.own_events / (1 + mean_length)))
    return Sample.whole(Segments.whole(sample_batch(automaton, traces, max_length=longest)))
