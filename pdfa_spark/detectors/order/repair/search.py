"""The search for the edit that best explains a trace's most surprising event.

Every edit that starts at the blamed event or shortly before it is weighed by P(y) K(x | y) / P(x): the odds
that the trace x is a slip of the edited trace y, and not what it seems.
"""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, helper, int64, kernel
from pdfa_spark.detectors.order.repair.edits import (
    EXTRA,
    NONE,
    REPEATED,
    REPLACED,
    SKIPPED,
    SWAPPED,
    Repairs,
    slip_nats,
)
from pdfa_spark.detectors.order.repair.ordinary import odd_nats, read, restores_order, symbol_at
from pdfa_spark.detectors.order.tuning import TUNING
from pdfa_spark.model.automaton import NOWHERE, START, Automaton, Router
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch

TIE_NATS = 1e-9  # rounding must not choose between equal edits


class Search(NamedTuple):
    """The tables that the search reads, and its working memory."""

    router: Router
    likeliest: Array
    odd_nats: float
    choice_nats: float
    added: Array  # the symbols that the edit being tried puts in
    # The unedited trace before each step of the window, and after the last:
    states: Array
    nats_before: Array  # the surprise of the window's steps so far
    odd_before: Array  # how many of them were odd


class Window(NamedTuple):
    """The part of one trace that is compared. Step i reads event i, or else the end."""

    trace: int
    symbols: Array  # the whole trace
    first: int  # the earliest start of an edit
    blamed: int
    stop: int  # the steps before this one are compared


@helper
def _any_odd(search: Search, window: Window, first: int, stop: int) -> bool:
    """Whether the unedited trace has an odd step in a range, as far as that lies in the window."""
    first, stop = max(first, window.first), min(stop, window.stop)
    return bool(search.odd_before[stop - window.first] > search.odd_before[first - window.first])


@helper
def _try_edit(
    search: Search, window: Window, out: Repairs, kind: int, start: int, removed: int, added: int, split: int
) -> int:
    """Weigh the edit that puts `search.added[:added]` for `removed` events, and keep it if it is the best.

    Returns the state after the added events, or NOWHERE if they alone rule the edit out.
    """
    trace, unedited_nats = window.trace, search.nats_before[window.stop - window.first]
    slip = slip_nats(kind, removed, added, search.choice_nats)
    allowed_nats = unedited_nats - slip - out.log_odds[trace] - TIE_NATS
    state, nats = search.states[start - window.first], search.nats_before[start - window.first]
    for at in range(added):
        surprise, state = read(search.router, state, int64(search.added[at]))
        nats += surprise
        if surprise > search.odd_nats or nats >= allowed_nats:
            return NOWHERE

    after_added = state
    clear_until = max(start + removed, window.blamed) + TUNING.margin_steps
    for at in range(start + removed, window.stop):
        if state == search.states[at - window.first]:  # from here on, the edit changes nothing
            if _any_odd(search, window, at, clear_until):
                return after_added
            nats += unedited_nats - search.nats_before[at - window.first]
            break
        surprise, state = read(search.router, state, symbol_at(window.symbols, at))
        nats += surprise
        if nats >= allowed_nats or (surprise > search.odd_nats and at < clear_until):
            return after_added

    if nats < allowed_nats:
        out.kinds[trace], out.starts[trace] = kind, start
        out.lengths[trace], out.splits[trace] = removed, split
        out.nats[trace], out.log_odds[trace] = unedited_nats - nats, unedited_nats - nats - slip
        for at in range(TUNING.max_events):
            out.missing[trace, at] = search.added[at] if at < added and kind != SWAPPED else NOWHERE
    return after_added


@helper
def _try_likely_events(search: Search, window: Window, out: Repairs, start: int) -> None:
    """Put one likely event in place of the one at `start`, or up to three before it."""
    skipped, zero, one = int64(SKIPPED), int64(0), int64(1)
    for first in search.likeliest[search.states[start - window.first]]:
        if first <= END:
            continue
        search.added[0] = first
        if start < len(window.symbols) and first != window.symbols[start]:
            _try_edit(search, window, out, int64(REPLACED), start, one, one, zero)
        after_first = _try_edit(search, window, out, skipped, start, zero, one, zero)
        if after_first == NOWHERE:
            continue
        for second in search.likeliest[after_first]:
            if second <= END:
                continue
            search.added[1] = second
            after_second = _try_edit(search, window, out, skipped, start, zero, int64(2), zero)
            if after_second == NOWHERE:
                continue
            for third in search.likeliest[after_second]:
                if third > END:
                    search.added[2] = third
                    _try_edit(search, window, out, skipped, start, zero, int64(3), zero)


@helper
def _is_repeat(symbols: Array, start: int, length: int) -> bool:
    """Whether a stretch also came shortly before. A single event must have come right before."""
    farthest = 1 if length == 1 else TUNING.max_stretch
    for distance in range(length, min(farthest, start) + 1):
        same = 0
        while same < length and symbols[start + same] == symbols[start + same - distance]:
            same += 1
        if same == length:
            return True
    return False


@helper
def _try_drops(search: Search, window: Window, out: Repairs, start: int) -> None:
    """Drop a repeated stretch, or up to three events of any kind."""
    for length in range(1, min(TUNING.max_stretch, len(window.symbols) - start) + 1):
        kind = REPEATED if _is_repeat(window.symbols, start, length) else EXTRA
        if kind == EXTRA and length > TUNING.max_events:
            break
        _try_edit(search, window, out, kind, start, length, int64(0), int64(0))


@helper
def _try_swaps(search: Search, window: Window, out: Repairs, start: int) -> None:
    """Swap two neighbouring stretches, of which one has up to three events."""
    longest = min(TUNING.max_stretch, len(window.symbols) - start)
    state = search.states[start - window.first]
    for split in range(1, longest):
        if read(search.router, state, symbol_at(window.symbols, start + split))[0] > search.odd_nats:
            continue
        for length in range(split + 1, longest + 1):
            if min(split, length - split) > TUNING.max_events:
                break
            for at in range(length):
                search.added[at] = window.symbols[start + (split + at) % length]
            _try_edit(search, window, out, int64(SWAPPED), start, length, length, split)


@helper
def _walk_unedited(search: Search, window: Window, origin: int) -> None:
    state = origin
    for at in range(window.first):
        state = read(search.router, state, symbol_at(window.symbols, at))[1]
    search.states[0] = state
    for slot in range(window.stop - window.first):
        surprise, state = read(search.router, state, symbol_at(window.symbols, window.first + slot))
        search.states[slot + 1] = state
        search.nats_before[slot + 1] = search.nats_before[slot] + surprise
        search.odd_before[slot + 1] = search.odd_before[slot] + (surprise > search.odd_nats)


@kernel
def _search(
    search: Search, symbols: Array, offsets: Array, origins: Array, places: Array, stops: Array, out: Repairs
) -> None:
    for trace in range(len(places)):
        events, blamed = symbols[offsets[trace] : offsets[trace + 1]], places[trace]
        if not 0 <= blamed < stops[trace]:
            continue
        window = Window(trace, events, max(0, blamed - TUNING.lookback), blamed, stops[trace])
        _walk_unedited(search, window, int64(origins[trace]))
        if not _any_odd(search, window, window.first, blamed + 1):
            continue
        for start in range(blamed, window.first - 1, -1):
            if not _any_odd(search, window, start - TUNING.margin_steps, start):
                _try_drops(search, window, out, start)
                _try_swaps(search, window, out, start)
                _try_likely_events(search, window, out, start)


def best_edits(
    automaton: Automaton,
    batch: Batch,
    places: Array,
    running: Array,
    odd: float,
    origins: Array | int = START,
) -> Repairs:
    """The best edit for each trace that leaves no surprise above `odd` nats near it, or else the kind NONE.

    `places` holds the index of each trace's most surprising event, or its length for the end. The end of a
    `running` trace is not judged. `origins` are the states in which the traces start.
    """
    slots = TUNING.lookback + TUNING.lookahead + 2
    search = Search(
        automaton.router,
        likeliest_symbols(automaton),
        odd,
        choice_nats=float(np.log(automaton.alphabet.size)),
        added=np.zeros(TUNING.max_stretch, np.int32),
        states=np.zeros(slots, np.int64),
        nats_before=np.zeros(slots),
        odd_before=np.zeros(slots, np.int64),
    )
    symbols, places = batch.symbols(automaton.alphabet), np.array(places, np.int64)
    repairs = Repairs.none(len(batch))
    origins = np.full(len(batch), origins, np.int64)
    _search(search, symbols, batch.offsets, origins, places, _stops(batch, places, running), repairs)
    return repairs


def find_repairs(
    automaton: Automaton,
    batch: Batch,
    places: Array,
    running: Array,
    odd: float | None = None,
    origins: Array | int = START,
) -> Repairs:
    """The `best_edits` that make their traces ordinary. By default, `odd` follows the model's entropy."""
    repairs = best_edits(
        automaton, batch, places, running, odd_nats(automaton) if odd is None else odd, origins
    )
    symbols, stops = batch.symbols(automaton.alphabet), _stops(batch, places, running)
    origins = np.full(len(batch), origins, np.int64)
    repairs.kinds[~restores_order(automaton, symbols, batch.offsets, origins, stops, repairs)] = NONE
    return repairs


def _stops(batch: Batch, places: Array, running: Array) -> Array:
    """For each trace, the step before which the comparison ends."""
    steps = np.where(running, batch.lengths, batch.lengths + 1)
    return np.asarray(np.minimum(steps, places + 1 + TUNING.lookahead))
