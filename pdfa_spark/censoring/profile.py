"""The one pass that reads a log: it keeps the log on its engine, and gathers all that is needed of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.progress import phase
from pdfa_spark.engines.dataset import Dataset, merge_each
from pdfa_spark.inputs.log import Log
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, CaseSample, draw_cases
from pdfa_spark.traces.distinct import distinct_parts

Form = Callable[[Batch, Cases], Cases]  # how a batch is kept, given it with its ids and without
Describe = Callable[[Batch, Cases], Any]  # a further aggregate of a batch, which has a `merge` method


def with_ids(batch: Batch, cases: Cases) -> Cases:
    """The batch as it is, for rows of results."""
    return cases._replace(batch=batch)


def without_ids(batch: Batch, cases: Cases) -> Cases:
    """With hashes in place of the ids, to learn waits and values. Spans lose their starts too."""
    if batch.spans is not None:
        return cases._replace(batch=replace(cases.batch, instants=None))
    return cases


def only_traces(batch: Batch, cases: Cases) -> Cases:
    """Each distinct trace once, with no ids, times or values."""
    return Cases.of(Batch.concat([piece for _, piece in distinct_parts(batch)]))


class _Profiled(NamedTuple):
    cases: Cases
    aggregates: list[Any]  # None where a batch has nothing to add

    @property
    def nbytes(self) -> int:
        sample = self.aggregates[0]
        return self.cases.nbytes + (sample.items.nbytes if sample else 0)


def read_profiled(
    log: Log, form: Form, samples: bool = True, describe: Describe | None = None
) -> tuple[Log, Any]:
    """Keep a log in some form. Returns it as kept, and the merge of what `describe` says of its batches.

    If it `samples` and its cases may be cut, the kept log has the sample on which its edges are placed.
    """
    aggregators = [_sample if samples and not log.is_complete else None, describe]
    with phase("Reading"):
        profiled = log.traces.map(partial(_profile, form, aggregators))
        kept, totals = profiled.keep_and_fold(attrgetter("aggregates"), merge_each)
    sample, described = totals or (None, None)
    cases = kept.map(attrgetter("cases"))
    return replace(
        log, traces=cases.map(attrgetter("batch")), kept_cases=cases, sample=_ranked(sample)
    ), described


def _profile(form: Form, aggregators: list[Describe | None], batch: Batch) -> _Profiled:
    cases = Cases.of(batch)
    return _Profiled(form(batch, cases), [each(batch, cases) if each else None for each in aggregators])


def sample_cases(cases: Dataset[Cases]) -> Batch | None:
    """The same sample of cases that are kept already, in a pass of its own. None if they have no events."""
    (sample,) = cases.map(lambda each: [_sample(each.batch, each)]).fold(merge_each) or [None]
    return _ranked(sample)


def _sample(batch: Batch, cases: Cases) -> CaseSample | None:
    cases = cases._replace(batch=replace(cases.batch, attributes={}, input_rows=None))
    cases = cases.take(np.flatnonzero(batch.lengths))
    return draw_cases(cases, TUNING.sample_events) if len(cases.batch) else None


def _ranked(sample: CaseSample | None) -> Batch | None:
    return sample.ranked() if sample and len(sample.items) else None
