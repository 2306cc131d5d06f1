"""What is to be explained. A question says what came of each step, and at which places rules are sought."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, split_keys
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.walk import walk
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.places import LogEnd, branch_places, counted_place, grouped, is_enough
from pdfa_spark.rules.search import Place
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.cases import times_of
from pdfa_spark.traces.span import MICROSECONDS


class Course(NamedTuple):
    """The steps of some cases, with the symbols on either side of each."""

    steps: Steps
    alphabet: Alphabet
    previous: Array  # END before a case's first event
    following: Array

    @staticmethod
    def of(steps: Steps, alphabet: Alphabet) -> "Course":
        previous = steps.after_events(steps.batch.symbols(alphabet), END)
        return Course(steps, alphabet, previous, np.roll(previous, -1))


class Observed(NamedTuple):
    """What came of the steps. Each array has an entry for every step."""

    counts: Array  # whether the step counts: it came before the result, and that was seen
    values: Array  # the next symbol, whether the case has the outcome, or seconds
    delays: Array | None = None  # for an outcome, the seconds until it was settled


class Question(ABC):
    changes: ClassVar[str]  # as in a `Rule`
    is_of_time: ClassVar[bool] = False  # whether its values are seconds
    is_decided_by_a_step: ClassVar[bool] = False  # and not by how the case went as a whole

    @abstractmethod
    def observe(self, course: Course) -> Observed: ...

    @abstractmethod
    def places(self, course: Course, automaton: Automaton) -> Iterator[Place]:
        """Yield the places of a sample, on which `automaton` was learned."""


@dataclass(frozen=True)
class Branches(Question):
    """Which event comes next?"""

    changes, is_decided_by_a_step = "next", True

    def observe(self, course: Course) -> Observed:
        steps = course.steps
        counts = np.ones(len(steps), bool)
        counts[steps.lasts] = steps.batch.has_ended
        return Observed(counts, course.following)

    def places(self, course: Course, automaton: Automaton) -> Iterator[Place]:
        return branch_places(automaton, course.steps, walk(automaton, course.steps.batch).states)


@dataclass(frozen=True)
class Waits(Question):
    """How long is the wait from one event to the next?"""

    changes, is_of_time = "wait", True

    def observe(self, course: Course) -> Observed:
        steps = course.steps
        seconds = np.diff(steps.after_events(times_of(steps.batch), 0), append=0) / MICROSECONDS
        return Observed((course.previous != END) & (course.following != END), seconds)

    def places(self, course: Course, automaton: Automaton) -> Iterator[Place]:
        steps, (counts, seconds, _) = course.steps, self.observe(course)
        states, end = home_states(automaton, steps), LogEnd.of(steps)
        least = TUNING.least_wait_share * seconds[counts].sum()
        for pair, rows in grouped(arc_keys(course.previous, course.following), np.flatnonzero(counts)):
            if is_enough(rows) and seconds[rows].sum() > least:
                (after,), labels = split_keys(np.array([pair]))
                place = timed_place(int(after), steps, rows, seconds[rows], states)
                place.labels = labels
                yield end.allowed_for(place, steps.waits)


def home_states(automaton: Automaton, steps: Steps) -> Array:
    """The state before each step, without its context."""
    return np.asarray(automaton.homes[walk(automaton, steps.batch).states])


def timed_place(after: int, steps: Steps, rows: Array, seconds: Array, states: Array) -> Place:
    """A place whose classes are quick, slow and very slow. A rule is about the first or the last."""
    classes = np.searchsorted(np.quantile(seconds, TUNING.slow_quantiles, method="lower"), seconds)
    place = counted_place(after, steps, rows, classes, 3, states)
    place.tested = (2, 0)
    return place


def first_visits(steps: Steps, rows: Array) -> Array:
    """Of `rows`, which are in order, the first in each case."""
    return np.asarray(rows[np.diff(steps.owners[rows], prepend=-1) > 0])
