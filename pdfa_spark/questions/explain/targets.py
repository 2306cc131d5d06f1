"""The questions about a whole case: an outcome, a long case, a flag, or the time between two events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.detectors.verdicts import BaseJudge
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.questions.explain.questions import (
    Course,
    Observed,
    Question,
    first_visits,
    home_states,
    timed_place,
)
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.places import LogEnd, Outcomes, counted_place, grouped, is_enough
from pdfa_spark.rules.search import Place
from pdfa_spark.traces.between import NONE, Between, is_one_of
from pdfa_spark.traces.cases import end_times, start_times, times_of
from pdfa_spark.traces.span import MICROSECONDS


@dataclass(frozen=True)
class Target(Question):
    """A case counts at its first step after each kind of event, as long as its result is open."""

    changes = "outcome"
    name: str  # in words
    between: tuple[str, str] | None = field(default=None, kw_only=True)  # the part of a case that is timed

    @property
    def events(self) -> Sequence[str]:
        """The events that the user named."""
        return self.between or ()

    def within(self, log: Log, edges: Edges | None) -> "Target":
        """This target for a log whose `edges` cut cases."""
        return self

    def places(self, course: Course, automaton: Automaton) -> Iterator[Place]:
        steps, (counts, values, delays) = course.steps, self.observe(course)
        states, end = home_states(automaton, steps), LogEnd.of(steps)
        for after, rows in grouped(course.previous, np.flatnonzero(counts)):
            if is_enough(rows := first_visits(steps, rows)) and np.ptp(own := values[rows].astype(float)):
                if self.is_of_time:
                    place = timed_place(after, steps, rows, own, states)
                else:
                    place = counted_place(after, steps, rows, own, 2, states)
                yield place if delays is None else end.allowed_for(place, delays)

    def marks(self, course: Course) -> Array:
        """Whether each case is of the kind that the sample must have enough of."""
        counts, values, _ = self.observe(course)
        is_marked = counts if self.is_of_time else counts & values
        return np.asarray(np.logical_or.reduceat(is_marked, course.steps.firsts))


@dataclass(frozen=True)
class Reaches(Target):
    """Does the case have any of some events?"""

    is_decided_by_a_step = True
    wanted: Sequence[str]

    @property
    def events(self) -> Sequence[str]:
        return self.wanted

    def observe(self, course: Course) -> Observed:
        steps = course.steps
        happens, is_before, delays = Outcomes.of(steps, is_one_of(steps.batch, self.wanted))
        return Observed(is_before, happens[steps.owners], delays)


@dataclass(frozen=True)
class Flagged(Target):
    """Does a model flag the case? Only the steps up to the one that it blames count."""

    judge: BaseJudge = field(repr=False)

    def within(self, log: Log, edges: Edges | None) -> Target:
        return replace(self, judge=self.judge.within(edges, log.is_dated))

    def observe(self, course: Course) -> Observed:
        steps = course.steps
        verdicts = self.judge.verdicts(steps.batch)
        review = self.judge.review(verdicts)
        is_flagged = verdicts.anomalies & ~review.is_accepted
        lasts = np.where(is_flagged, steps.firsts + review.explained.places.clip(0), steps.lasts)
        return Observed(np.arange(len(steps)) <= lasts[steps.owners], is_flagged[steps.owners])


@dataclass(frozen=True)
class Lasts(Target):
    """How long is it from one event to another?"""

    changes, is_of_time = "duration", True

    def within(self, log: Log, edges: Edges | None) -> Target:
        _check_timed(log, "--between")
        return self

    def observe(self, course: Course) -> Observed:
        assert self.between is not None
        steps, times = course.steps, times_of(course.steps.batch)
        starts, stops, _ = Between.of(steps.batch, *self.between)
        seconds = (times[stops] - times[starts]) / MICROSECONDS
        return Observed(_steps_within(steps, starts, stops), seconds[steps.owners], _until(steps, stops))


@dataclass(frozen=True)
class LongerThan(Target):
    """Does the case, or its part between two events, last longer than a limit?

    If the input's `end` cuts cases, one that began less than the limit before it could show only as short.
    So it does not count.
    """

    seconds: float
    end: int | None = None  # on the clock of the batches

    def within(self, log: Log, edges: Edges | None) -> Target:
        _check_timed(log, "--longer-than")
        return replace(self, end=edges.end if edges else None)

    def observe(self, course: Course) -> Observed:
        steps, batch, limit = course.steps, course.steps.batch, self.seconds * MICROSECONDS
        times, is_open = times_of(batch), ~batch.has_ended
        if self.between:
            starts, stops, _ = Between.of(batch, *self.between)
            is_open &= (starts != NONE) & (stops == NONE)
            began, stopped = times[starts], times[stops]
            counts = _steps_within(steps, starts, np.where(is_open, batch.offsets[1:], stops))
        else:
            began, stopped, counts = start_times(batch), end_times(batch), np.ones(len(steps), bool)
        is_long = is_open | (stopped - began > limit)
        is_settled = ~is_open if self.end is None else self.end - began > limit
        elapsed = steps.after_events(times, times.min()) - began[steps.owners]
        counts &= is_settled[steps.owners] & (elapsed <= limit)
        delays = np.minimum(limit, stopped - began)[steps.owners] - elapsed.clip(0)
        return Observed(counts, is_long[steps.owners], None if self.end else delays / MICROSECONDS)


def _check_timed(log: Log, option: str) -> None:
    if not log.is_timed:
        raise InputError(f"{option} needs times, and the input has none. Name their column with --time.")


def _steps_within(steps: Steps, starts: Array, stops: Array) -> Array:
    """Whether each step follows its case's event in `starts`, and comes no later than that in `stops`."""
    next_events = np.arange(len(steps)) - steps.owners
    return np.asarray((next_events > starts[steps.owners]) & (next_events <= stops[steps.owners]))


def _until(steps: Steps, events: Array) -> Array:
    """The seconds from each step to its case's entry in `events`."""
    return np.asarray(steps.seconds[events + np.arange(len(events)) + 1][steps.owners] - steps.seconds)
