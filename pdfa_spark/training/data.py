"""What there is to learn in a log: its traces and its timed cases, without what its edges make doubtful."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.progress import phase
from pdfa_spark.edges.edges import Edges
from pdfa_spark.edges.finding import edges_to_learn
from pdfa_spark.edges.learnable import from_their_start, settled_steps
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases


@dataclass(frozen=True)
class Intake:
    """The cases that began within the input, with all their events, and how many others there were."""

    traces: int = 0
    events: int = 0
    began_earlier: int = 0
    open: int = 0

    @staticmethod
    def of(batch: Batch, began_earlier: int = 0) -> "Intake":
        weights = batch.weights
        return Intake(
            int(weights.sum()), int(weights @ batch.lengths), began_earlier, int(weights @ ~batch.has_ended)
        )

    def __add__(self, other: "Intake") -> "Intake":
        return Intake(*map(add, astuple(self), astuple(other)))


class TrainingData(NamedTuple):
    corpus: Corpus | None  # None if every case began before the input
    timed: Dataset[Cases] | None  # the same cases with their times, if those are to be learned
    intake: Intake
    fragments: Dataset[Cases] | None = None  # all that was read, if the edges cut it
    with_values: Dataset[Cases] | None = None  # the same cases with their attributes, if they have any
    edges: Edges | None = None  # if they cut the cases

    def only(self, is_wanted: Callable[[Batch], Array]) -> "TrainingData":
        """The data of the cases for which a function is true. Without any, the corpus is None."""
        assert self.corpus is not None, "there are no cases to choose from"
        cases = self.timed or self.with_values or self.corpus.batches.map(Cases.of)
        wanted = cases.map(lambda each: each.take(np.flatnonzero(is_wanted(each.batch)))).keep()
        intake = wanted.map(lambda each: Intake.of(each.batch)).fold(add) or Intake()
        intake = replace(intake, began_earlier=self.intake.began_earlier)
        if not intake.traces:
            return TrainingData(None, None, intake)
        traces = wanted.map(partial(settled_steps, self.edges) if self.edges else attrgetter("batch"))
        corpus = Corpus.read(traces, intake.events, self.corpus.sample.budget)
        corpus.counter.passes += self.corpus.counter.passes
        return self._replace(
            corpus=corpus, timed=self.timed and wanted, intake=intake, with_values=self.with_values and wanted
        )


def read_corpus(log: Log, budget: int) -> Corpus:
    with phase("Reading"):
        return Corpus.read(log.traces, log.size, budget)


def read_training_data(log: Log, budget: int, earlier: Model | None, untimed: bool = False) -> TrainingData:
    is_timed, has_values = log.is_timed and not untimed, bool(log.reading.attributes)
    cases, timed, edges = None, None, None
    if is_timed or has_values:
        cases = log.kept_cases
        if cases is None:
            with phase("Reading"):
                cases = log.traces.map(Cases.of).keep()  # so that waits and values take no second reading
        log = replace(log, traces=cases.map(attrgetter("batch")))
        if is_timed:
            timed, edges = cases, edges_to_learn(log, cases, earlier)
    if timed is None or edges is None:
        corpus = read_corpus(log, budget)
        intake = Intake(corpus.traces, corpus.census.events)
        return TrainingData(corpus, timed, intake, with_values=cases if has_values else None)

    with phase("Setting cut cases apart"):
        sorted_out = timed.map(partial(_sort_out, edges)).keep()
        intake = sorted_out.map(attrgetter("intake")).fold(add) or Intake()
    if not intake.traces:
        return TrainingData(None, None, intake, timed)
    fragments, timed = timed, sorted_out.map(attrgetter("cases"))
    corpus = read_corpus(replace(log, traces=timed.map(partial(settled_steps, edges))), budget)
    return TrainingData(corpus, timed, intake, fragments, timed if has_values else None, edges)


class _SortedOut(NamedTuple):
    cases: Cases
    intake: Intake

    @property
    def nbytes(self) -> int:
        return self.cases.nbytes


def _sort_out(edges: Edges, cases: Cases) -> _SortedOut:
    read, kept = cases.batch, from_their_start(edges, cases)
    return _SortedOut(kept, Intake.of(kept.batch, began_earlier=len(read) - len(kept.batch)))
