"""The chance that an event occurs before a trace ends."""

import difflib

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.chain import Chain
from pdfa_spark.traces.alphabet import UNKNOWN, Alphabet

LISTED_EVENTS = 10


def known_symbol(alphabet: Alphabet, event: str) -> int:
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
    raise InputError(f'The model has no event "{event}". {hint}')


def reach_chances(automaton: Automaton, symbol: int) -> Array:
    """For each state, the chance that the symbol comes before the end.

    Stop each trace at the symbol, or else one step after it. The second is one step longer exactly if the
    symbol occurs, so the two expected lengths differ by its chance.
    """
    chain = Chain.of(automaton)
    on_symbol = np.tile(automaton.symbols == symbol, 2)  # the chain has two entries for each arc
    last_step = automaton.size  # a further state, with no way on
    stopping_at = chain._replace(targets=np.where(on_symbol, NOWHERE, chain.targets))
    stopping_after = chain._replace(
        targets=np.where(on_symbol, last_step, chain.targets),
        backoffs=np.append(chain.backoffs, NOWHERE),
        backoff_weights=np.append(chain.backoff_weights, 0.0),
    )
    return np.asarray(stopping_after.steps()[:last_step] - stopping_at.steps()).clip(0, 1)
