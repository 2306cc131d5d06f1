"""The places at which rules are sought: for the next event, and for an outcome of the case."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import numbered
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.chain import follow
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.scaling import scale_to_counts, scaled
from pdfa_spark.rules.search import TINY, Place
from pdfa_spark.rules.tuning import TUNING
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import offsets_of
from pdfa_spark.traces.span import MICROSECONDS, Timeline


def grouped(keys: Array, rows: Array) -> Iterator[tuple[int, Array]]:
    """Yield each key that the steps in `rows` have, with its rows in order."""
    distinct, numbers = numbered(keys[rows])
    order = np.argsort(numbers.astype(np.min_scalar_type(len(distinct))), kind="stable")
    return zip(distinct.tolist(), np.split(rows[order], offsets_of(np.bincount(numbers))[1:-1]), strict=False)


def is_enough(rows: Array) -> bool:
    """Whether a condition could divide so many steps."""
    return len(rows) >= 2 * TUNING.fewest_steps


def class_chances(automaton: Automaton, states: Array, symbols: Array) -> Array:
    """For each of `states`, the automaton's chance of each of `symbols`, and then that of all others."""
    distinct, numbers = numbered(states)
    chances = follow(automaton, np.repeat(distinct, len(symbols)), np.tile(symbols, len(distinct)))[0]
    chances = chances.reshape(len(distinct), len(symbols))
    return np.asarray(np.column_stack([chances, (1 - chances.sum(axis=1)).clip(TINY)])[numbers])


def classes_of(symbols: Array, labels: Array) -> Array:
    """The place of each of `symbols` among `labels`, or else the one after the last."""
    places = np.full(max(symbols.max(initial=0), labels.max(initial=0)) + 1, len(labels), np.int32)
    places[labels] = np.arange(len(labels))
    return np.asarray(places[symbols])


class LogEnd(NamedTuple):
    """Near its end a log shows only what comes quickly. That must not pass for a change of process."""

    seconds: float  # NaN if the log tells no date
    shows_open: bool  # if not, it is an export of finished cases, and shows nothing of the others

    @staticmethod
    def of(steps: Steps) -> "LogEnd":
        times, batch = steps.batch.real_times, steps.batch
        if times is None or not steps.is_dated or not len(times):
            return LogEnd(np.nan, True)
        starts = steps.seconds[steps.firsts]
        shows_open = not batch.has_ended[starts >= np.quantile(starts, 1 - TUNING.latest_share)].all()
        return LogEnd(
            (Timeline.of(times).span().end if shows_open else times.max()) / MICROSECONDS, shows_open
        )

    def allowed_for(self, place: Place, delays: Array) -> Place:
        """Expect of each step only what the log had time to show. Step i is settled after `delays[i]`."""
        if np.isnan(self.seconds):
            return place
        steps, seconds = place.steps, place.steps.seconds[place.rows]
        last_seen = steps.seconds[steps.lasts][steps.owners[place.rows]]
        # A case was followed to the end of its own input.
        ends = np.append(steps.earlier_ends, self.seconds)
        followed = ends[np.searchsorted(steps.earlier_ends, last_seen - 1e-3)] - seconds
        delays = delays[place.rows] if self.shows_open else last_seen - seconds
        is_seen = delays <= followed + 1e-3
        followed, delays, classes = followed[is_seen] + 1e-3, delays[is_seen], place.classes[is_seen]
        expected, late = place.expected[is_seen], np.flatnonzero(followed < delays.max(initial=0))
        shown, ascending = np.ones((len(late), expected.shape[1])), np.sort(followed)
        for each in np.unique(classes):
            own = np.sort(delays[classes == each])
            # A long delay stands for more, since fewer steps were followed for so long.
            weights = np.cumsum(np.append(TINY, 1 / (len(ascending) - np.searchsorted(ascending, own))))
            shown[:, each] = weights[np.searchsorted(own, followed[late], "right")] / weights[-1]
        expected[late] = scaled(expected[late], shown)
        return Place(place.after, steps, place.rows[is_seen], classes, expected, place.labels, place.tested)


def branch_places(automaton: Automaton, steps: Steps, states: Array) -> Iterator[Place]:
    """Yield a place for each event that several can follow. The automaton is in `states` before the steps."""
    previous = steps.after_events(steps.batch.symbols(automaton.alphabet), END)
    symbols, is_seen, end = np.roll(previous, -1), states != NOWHERE, LogEnd.of(steps)
    is_seen[steps.lasts] &= steps.batch.has_ended
    for after, rows in grouped(previous, np.flatnonzero(is_seen)):
        labels = _likely_symbols(automaton, states[rows], symbols[rows])
        if len(labels) > 1 and is_enough(rows):
            classes, expected = (
                classes_of(symbols[rows], labels),
                class_chances(automaton, states[rows], labels),
            )
            tested = range(len(labels) - 1, 0 if len(labels) == 2 else -1, -1)  # the rarest wins a tie
            yield end.allowed_for(Place(after, steps, rows, classes, expected, labels, tested), steps.waits)


def _likely_symbols(automaton: Automaton, states: Array, symbols: Array) -> Array:
    """The symbols that came in these `states`, or were expected to, commonest first."""
    counts = np.bincount(symbols, minlength=automaton.alphabet.size).astype(float)
    expected = automaton.row(int(np.bincount(states).argmax()))[0] * len(states)
    counts = np.where(expected >= TUNING.fewest_steps, np.maximum(counts, expected), counts)
    return np.argsort(-counts, kind="stable")[: min(TUNING.most_classes, np.count_nonzero(counts))].astype(
        np.int32
    )


def counted_place(after: int, steps: Steps, rows: Array, classes: Array, count: int, states: Array) -> Place:
    """A place at which each of `count` classes is expected as often as it came in the step's state."""
    classes = classes.astype(np.int32)
    expected = np.tile(np.bincount(classes, minlength=count).clip(TINY) / len(rows), (len(rows), 1))
    distinct, groups = numbered(states[rows])
    scale_to_counts(expected, classes, groups, len(distinct))
    return Place(after, steps, rows, classes, expected)


class Outcomes(NamedTuple):
    """Whether each case comes to some outcome, and the steps before that was settled."""

    happens: Array  # for each case
    is_before: Array  # for each step of the cases that have it, or have ended without it
    delays: Array  # for each step, the seconds until it is settled

    @staticmethod
    def of(steps: Steps, is_reached: Array) -> "Outcomes":
        """The outcome comes with the first event of a case for which `is_reached` is true."""
        reached = np.append(np.flatnonzero(steps.after_events(is_reached, False)), len(steps))
        firsts = reached[np.searchsorted(reached, steps.firsts)]
        happens = firsts <= steps.lasts
        stops = np.where(happens, firsts, np.where(steps.batch.has_ended, steps.lasts + 1, 0))
        delays = steps.seconds[np.minimum(firsts, steps.lasts)][steps.owners] - steps.seconds
        return Outcomes(happens, np.arange(len(steps)) < stops[steps.owners], delays)

    def places(self, steps: Steps, previous: Array, chances: Array) -> Iterator[Place]:
        """Yield a place for each symbol in `previous`. The `chances` are those expected before each step."""
        end = LogEnd.of(steps)
        for after, rows in grouped(previous, np.flatnonzero(self.is_before)):
            if is_enough(rows):
                own, classes = chances[rows].clip(TINY, 1 - TINY), self.happens[steps.owners[rows]]
                place = Place(after, steps, rows, classes.astype(np.int32), np.column_stack([1 - own, own]))
                yield end.allowed_for(place, self.delays)
