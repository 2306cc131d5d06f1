"""How many of a model's training cases reach each event, and how long they take from one to another."""

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.detectors.waits.time_left import SHARES
from pdfa_spark.model.record import Model
from pdfa_spark.questions.prediction.reaching import known_symbol
from pdfa_spark.report.training_log import KeptLog
from pdfa_spark.traces.between import NONE, Between
from pdfa_spark.traces.cases import in_real_time, times_of
from pdfa_spark.traces.span import seconds_between
from pdfa_spark.training.earlier_cases import EarlierCases


class Reached(Result):
    event: str
    cases: int  # that have it at least once
    share: float  # of all cases


class Duration(Result):
    """In seconds of real time."""

    median: float
    low: float  # the 10% quantile
    high: float  # the 90% quantile
    mean: float


class TimeBetween(Result):
    """From a case's `first` event of one kind to the next of a `second` kind."""

    first: str
    second: str
    cases: int  # in which the second follows the first
    reversed_cases: int  # in which the second comes before the first; it may follow too
    without_second: int  # that have the first, and no second after it
    open: int  # about how many of those were open at the end of the input
    duration: Duration | None  # None if the model keeps no such case with its times
    timed_cases: int  # from which the duration comes; fewer than `cases` if they are a sample


def summed_up(seconds: Array) -> Duration | None:
    """Summarise some durations. None if there are none."""
    if not len(seconds):
        return None
    median, low, high = np.quantile(seconds, SHARES).tolist()
    return Duration(median=median, low=low, high=high, mean=float(seconds.mean()))


def reached_events(log: KeptLog) -> list[Reached]:
    """List every event with the cases that have it, commonest first."""
    batch, names = log.batch, log.batch.names.to_pylist()
    owners = np.repeat(np.arange(len(batch)), batch.lengths)
    owners, codes = np.divmod(np.unique(owners * len(names) + batch.codes), len(names))
    counts, all_cases = np.bincount(codes, log.cases[owners], len(names)), log.cases.sum()
    return [
        Reached(event=names[code], cases=round(counts[code]), share=float(counts[code] / all_cases))
        for code in sorted(np.flatnonzero(counts), key=lambda code: (-counts[code], names[code]))
    ]


def time_between(model: Model, log: KeptLog, first: str, second: str) -> TimeBetween:
    """Count the cases of the model's `log` by the order of two events, and time those that have both."""
    for event in first, second:
        known_symbol(model.automaton.alphabet, event)
    if not len(log.batch):
        raise InputError("--between counts training cases, and this model keeps none. Learn it again.")
    between, seconds = Between.of(log.batch, first, second), _seconds_between(model, first, second)
    lacks_second = (between.starts != NONE) & ~between.has_both
    return TimeBetween(
        first=first,
        second=second,
        cases=round(log.cases[between.has_both].sum()),
        reversed_cases=round(log.cases[between.is_reversed].sum()),
        without_second=round(log.cases[lacks_second].sum()),
        open=round(log.cases[lacks_second & ~log.batch.has_ended].sum()),
        duration=summed_up(seconds),
        timed_cases=len(seconds),
    )


def _seconds_between(model: Model, first: str, second: str) -> Array:
    """The time between the events in a uniform sample of the cases that show both, whole or cut."""
    kept, earlier = model.part(KeptCases), model.part(EarlierCases)
    if kept is None:
        return np.zeros(0)
    if earlier is not None:
        kept = kept.after(earlier, decay=1.0, budget=len(kept.batch.codes) + len(earlier.batch.codes))
    between, times = Between.of(kept.batch, first, second), times_of(in_real_time(kept.batch))
    return seconds_between(times[between.starts[between.has_both]], times[between.stops[between.has_both]])
