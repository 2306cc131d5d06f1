"""The automaton's chances of the next event, as a model's rules correct them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.chain import follow
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.places import class_chances, classes_of
from pdfa_spark.traces.alphabet import END


class NextEvents(NamedTuple):
    """The chances before some steps that follow one kind of event."""

    automaton: Automaton
    rows: Array  # of the steps
    states: Array
    symbols: Array  # that the rules tell apart
    chances: Array  # for each step: of each of those, and then of all others
    factors: Array  # by which each of these chances differs from the automaton's

    def factors_of(self, symbols: Array) -> Array:
        """For each step, the factor of its entry in `symbols`."""
        return np.asarray(self.factors[np.arange(len(self.rows)), classes_of(symbols, self.symbols)])

    def likeliest(self) -> tuple[Array, Array]:
        """The likeliest symbol before each step, and its chance."""
        usual = likeliest_symbols(self.automaton)[self.states, 0].clip(END)
        of_usual = follow(self.automaton, self.states, usual)[0] * self.factors_of(usual)
        best, of_best = self.chances[:, :-1].argmax(axis=1), self.chances[:, :-1].max(axis=1)
        return np.where(of_best > of_usual, self.symbols[best], usual), np.maximum(of_best, of_usual)


def next_events(
    rules: Rules | None, automaton: Automaton, steps: Steps, states: Array, rows: Array
) -> Iterator[NextEvents]:
    """Yield the chances before those of `rows` that rules apply to. `states` has an entry for each step."""
    if rules is None:
        return
    previous = steps.after_events(steps.batch.symbols(automaton.alphabet), END)
    for correction, own in rules.at(previous, rows[states[rows] != NOWHERE]):
        usual = class_chances(automaton, states[own], correction.symbols)
        chances = correction.applied(usual, steps, own)
        factors = np.divide(chances, usual, out=np.ones_like(usual), where=usual > 0)
        yield NextEvents(automaton, own, states[own], correction.symbols, chances, factors)
