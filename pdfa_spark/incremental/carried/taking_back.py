"""Cases that a model learned before they were over, taken out of its samples so that they count once."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.incremental.carried.repeats import uncancelled
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import from_time_zero, timed_hashes
from pdfa_spark.traces.distinct import trace_hashes
from pdfa_spark.training.data import Intake


def taken_back(model: Model, cases: Dataset[Batch], intake: Intake) -> Model:
    """Remove `cases`, in the form in which they were learned, from `model`. `intake` counts them.

    An update counts the kept traces anew, so that is exact for a log within the budget. The histograms of
    waits and the counts of values keep the early steps, which gives those more weight but no bias.
    """
    if not intake.traces:
        return model
    traces, timed = model.part(KeptTraces), model.part(KeptCases)
    assert traces is not None, "only the default method takes updates"
    sampled = traces.sampled
    copies = _count_copies(cases.map(trace_hashes), sampled.identities)
    rest = sampled.weighted(np.maximum(sampled.batch.weights - copies, 0))
    parts = model.parts.adding(replace(traces, sampled=rest))
    if timed and len(timed.batch):
        hashes, places = numbered(timed_hashes(timed.batch))
        copies = _count_copies(cases.map(from_time_zero).map(timed_hashes), hashes)
        kept = np.flatnonzero(uncancelled(places, copies[places]))
        # The slow cases of the first run now come back, so its quick ones must count beside them.
        followed = np.where(timed.batch.has_ended, np.inf, timed.followed)
        parts = parts.adding(replace(timed, followed=followed).take(kept))
    # The model lacks what --clean left out and what has decayed, so less than the intake may have gone.
    least = Intake.of(rest.batch)
    totals = {
        key: max(model.summary[key] - getattr(intake, key), getattr(least, key))
        for key in ("traces", "events")
    }
    return replace(model, parts=parts, summary=model.summary | totals)


def _count_copies(hashes: Dataset[Array], sought: Array) -> Array:
    """Count how often each of the distinct `sought` hashes occurs, in one pass."""
    copies = hashes.map(partial(_copies_in, pa.array(sought))).fold(add)
    return np.zeros(len(sought), np.int64) if copies is None else copies


def _copies_in(sought: pa.Array, hashes: Array) -> Array:
    return np.bincount(np.asarray(pc.index_in(hashes, sought).drop_null(), np.int64), minlength=len(sought))
