"""The cases that began before their input. They are not learned, but counts of the log include them."""

from dataclasses import replace

import numpy as np

from pdfa_spark.detectors.case_pass import CaseFitting
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.model.parts import Part
from pdfa_spark.traces.cases import CaseSample


class EarlierCases(KeptCases):
    """A uniform sample of them, from all the inputs of a model."""

    table = "earlier_cases"


def earlier_cases(sample: CaseSample | None, fitting: CaseFitting) -> list[Part]:
    """Join this input's `sample` with that of the earlier model. Nothing if neither has such cases."""
    kept, alphabet = fitting.earlier_part(EarlierCases), fitting.automaton.alphabet
    if sample is not None and len(sample.items):
        new = EarlierCases.of(sample, alphabet)
        kept = new.after(kept, fitting.decay, fitting.corpus.sample.budget) if kept else new
    if kept is None:
        return []
    batch = (
        replace(kept.batch, times=np.zeros(len(kept.batch.codes), np.int64), instants=None)
        if fitting.untimed
        else kept.batch
    )
    return [replace(kept, alphabet=alphabet, batch=batch)]
