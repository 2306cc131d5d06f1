"""The chance that any of some events occurs before a trace ends."""

import difflib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.chain import Chain
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import Walk, walk
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.kept import RuleCases
from pdfa_spark.rules.places import Outcomes
from pdfa_spark.traces.alphabet import END, UNKNOWN, Alphabet

LISTED_EVENTS = 10


def known_symbol(alphabet: Alphabet, event: str, owner: str = "The model") -> int:
    """Look up the symbol of `event`. An unknown one is refused, with the closest names as a hint."""
    symbol = int(alphabet.encode([event])[0])
    if symbol != UNKNOWN:
        return symbol
    folded = {name.casefold(): name for name in alphabet.events}
    containing = [name for name in folded if event.casefold() in name]
    close = list(dict.fromkeys(containing + difflib.get_close_matches(event.casefold(), folded)))
    if close:
        hint = "Did you mean " + " or ".join(f'"{folded[name]}"' for name in close[:3]) + "?"
    else:
        more = ", ..." if len(alphabet.events) > LISTED_EVENTS else "."
        hint = f"Its events are: {', '.join(alphabet.events[:LISTED_EVENTS])}{more}"
    raise InputError(f'{owner} has no event "{event}". {hint}')


def reach_chances(automaton: Automaton, symbols: int | Sequence[int]) -> Array:
    """For each state, the chance that one of `symbols` comes before the end.

    Stop each trace at such a symbol, or else one step after it. The second is one step longer exactly if
    one occurs, so the two expected lengths differ by its chance.
    """
    chain = Chain.of(automaton)
    on_symbol = np.tile(np.isin(automaton.symbols, symbols), 2)  # the chain has two entries for each arc
    last_step = automaton.size  # a further state, with no way on
    stopping_at = chain._replace(targets=np.where(on_symbol, NOWHERE, chain.targets))
    stopping_after = chain._replace(
        targets=np.where(on_symbol, last_step, chain.targets),
        backoffs=np.append(chain.backoffs, NOWHERE),
        backoff_weights=np.append(chain.backoff_weights, 0.0),
    )
    return np.asarray(stopping_after.steps()[:last_step] - stopping_at.steps()).clip(0, 1)


class Outcome:
    """The chance that a trace has any of `events` by its end: the automaton's, as rules correct it."""

    def __init__(self, model: Model, events: Sequence[str]) -> None:
        automaton = model.automaton
        self._symbols = tuple(sorted({known_symbol(automaton.alphabet, event) for event in events}))
        self._by_state, self._rules = _fitted(automaton, model.part(RuleCases), self._symbols)

    def chances(self, walked: Walk, steps: Steps) -> Array:
        """Give each trace's chance: 1 if an event has occurred, or else NaN if the trace is impossible."""
        has_occurred = np.logical_or.reduceat(np.isin(walked.step_symbols(), self._symbols), steps.firsts)
        states = walked.last_states
        chances = np.where(states == NOWHERE, np.nan, self._by_state[states])
        previous = steps.after_events(walked.symbols, END)
        for correction, rows in self._rules.at(previous, steps.lasts[states != NOWHERE]):
            own = chances[steps.owners[rows]]
            chances[steps.owners[rows]] = correction.applied(np.column_stack([1 - own, own]), steps, rows)[
                :, 1
            ]
        return np.where(has_occurred, 1.0, chances)


@lru_cache(maxsize=4)
def _fitted(automaton: Automaton, cases: RuleCases | None, symbols: tuple[int, ...]) -> tuple[Array, Rules]:
    """The chance in each state, and the rules on it. Any events can be asked for, so those are found now."""
    by_state = reach_chances(automaton, symbols)
    if cases is None:
        return by_state, Rules({})
    steps, walked = cases.steps, walk(automaton, cases.batch)
    outcomes = Outcomes.of(steps, np.isin(walked.symbols, symbols))
    places = outcomes.places(steps, steps.after_events(walked.symbols, END), by_state[walked.states])
    return by_state, Rules.fit(steps, places)
