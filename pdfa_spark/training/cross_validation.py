"""Cross-validation on the driver's sample. It calibrates a model and measures its fit, and adds no pass."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.hashing import mixed
from pdfa_spark.core.progress import unannounced
from pdfa_spark.detectors.detector import Detector, Fitting
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.validation import Fold, Validation, held_out_of
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.segments import Segments
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.distinct import content_digest
from pdfa_spark.training.tuning import TUNING


class LearnedFold(NamedTuple):
    """A fold whose automaton is learned. Any detectors can be fitted to it."""

    fitting: Fitting
    held_out: Batch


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


def learn_folds(sample: Sample, learn: Callable[[Corpus], Fitting]) -> list[LearnedFold]:
    # A part of a trace has fewer chances to surprise, so only ended ones are held out.
    with unannounced():
        return [
            LearnedFold(learn(Corpus.of_sample(seen)), unseen.take(np.flatnonzero(unseen.ended)).batch)
            for seen, unseen in splits(sample)
        ]


def with_detectors(folds: Sequence[LearnedFold], kinds: Sequence[type[Detector]]) -> list[Fold]:
    with unannounced():
        return [
            Fold(fitting.automaton, [kind.fit(fitting) for kind in kinds], held_out)
            for fitting, held_out in folds
        ]


def validate_on_itself(automaton: Automaton, detectors: Sequence[Detector], batch: Batch) -> Validation:
    """Measure traces with the very model that is to be calibrated, where nothing can be held out."""
    return Validation(held_out_of([Fold(automaton, detectors, batch)]), None)


def own_sample(automaton: Automaton) -> Sample:
    """Draw traces from an automaton that has too few real ones to be calibrated on."""
    longest = TUNING.own_events // TUNING.pilot_traces
    mean_length = sample_batch(automaton, TUNING.pilot_traces, max_length=longest).lengths.mean()
    traces = min(TUNING.own_traces, int(TUNING.own_events / (1 + mean_length)))
    return Sample.whole(Segments.whole(sample_batch(automaton, traces, max_length=longest)))
