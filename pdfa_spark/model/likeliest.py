"""The few likeliest next symbols in every state."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array, helper, kernel
from pdfa_spark.model.automaton import NOWHERE, Automaton, Router, once_per_automaton, step
from pdfa_spark.model.tuning import TUNING
from pdfa_spark.traces.alphabet import UNKNOWN, Alphabet
from pdfa_spark.traces.batch import Batch, offsets_of

END_NAME = "<end>"
SEPARATOR = " | "


@helper
def _offer(symbols: Array, probs: Array, state: int, symbol: int, prob: float) -> None:
    """Insert `symbol` into the state's list of likeliest symbols, if it is new and likely enough."""
    for rank in range(symbols.shape[1]):
        if symbols[state, rank] == symbol:
            return
    for rank in range(symbols.shape[1]):
        if prob > probs[state, rank]:
            symbols[state, rank], symbol = symbol, symbols[state, rank]
            probs[state, rank], prob = prob, probs[state, rank]


@kernel
def _rank(
    router: Router, sources: Array, arc_symbols: Array, arc_probs: Array, symbols: Array, probs: Array
) -> None:
    for arc in range(len(sources)):
        if arc_symbols[arc] != UNKNOWN and arc_probs[arc] > probs[sources[arc], -1]:
            _offer(symbols, probs, sources[arc], arc_symbols[arc], arc_probs[arc])
    # An arc is at least as likely as backing off, so only a back-off's own likeliest can make the list.
    for state in range(len(symbols)):
        backoff = router.backoffs[state]
        while backoff != NOWHERE:
            for rank in range(symbols.shape[1]):
                symbol = symbols[backoff, rank]
                if symbol != NOWHERE:
                    _offer(symbols, probs, state, symbol, np.exp(step(router, state, symbol)[0]))
            backoff = router.backoffs[backoff]


@once_per_automaton
def likeliest_symbols(automaton: Automaton) -> Array:
    """List the symbols that are expected in each state, likeliest first. Rows are padded with NOWHERE."""
    shape = automaton.size, TUNING.expected_events
    symbols, probs = np.full(shape, NOWHERE, np.int32), np.zeros(shape)
    _rank(automaton.router, automaton.sources, automaton.symbols, automaton.probs, symbols, probs)
    symbols[probs < TUNING.expected_share * probs[:, :1]] = NOWHERE
    return symbols


def symbol_names(alphabet: Alphabet) -> pa.Array:
    """The name of each symbol as results show it."""
    return pa.array([END_NAME, None, *alphabet.events], pa.string())


def events_at(batch: Batch, places: Array) -> pa.Array:
    """Name the event at index `places[i]` of trace i: `<end>` at its length, and null if it is negative."""
    codes = len(batch.names) + (places < 0)
    inside = np.flatnonzero((places >= 0) & (places < batch.lengths))
    codes[inside] = batch.codes[batch.offsets[inside] + places[inside]]
    return pa.concat_arrays([batch.names.cast(pa.string()), pa.array([END_NAME, None])]).take(codes)


@once_per_automaton
def expected_texts(automaton: Automaton) -> pa.Array:
    """For each state, the events expected there as one text."""
    symbols = likeliest_symbols(automaton)
    listed = symbols != NOWHERE
    names = symbol_names(automaton.alphabet).take(symbols[listed])
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets_of(listed.sum(axis=1)), names), SEPARATOR)
