import math
from itertools import product

import numpy as np
import pytest

import pdfa_spark
from pdfa_spark.detectors.order.repair.edits import NONE
from pdfa_spark.detectors.order.repair.ordinary import odd_nats
from pdfa_spark.detectors.order.repair.search import find_repairs
from pdfa_spark.detectors.order.repair.wording import describe
from pdfa_spark.detectors.order.tuning import TUNING as ORDER_TUNING
from pdfa_spark.example.shop import ordinary_orders
from pdfa_spark.model.automaton import NOWHERE, START, Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likeliest import likeliest_symbols
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.alphabet import END, FIRST_EVENT
from pdfa_spark.traces.batch import Batch

STEPS = "abcdefghijklmnop"


def line_of(events):
    """An exact automaton with one trace."""
    return Automaton.from_arcs((at, event, 1, at + 1) for at, event in enumerate([*events, None]))


def walk(automaton, symbols):
    """The surprise of each symbol, and the state before each and after the last."""
    nats, states = [], [START]
    for symbol in symbols:
        prob, target = (column[symbol] for column in automaton.row(states[-1]))
        nats.append(-math.log(prob) if prob else ORDER_TUNING.impossible_nats)
        states.append(states[-1] if target == NOWHERE else target)
    return nats, states


def steps_of(automaton, trace, running):
    return automaton.alphabet.encode(trace).tolist() + [END] * (not running)


def repairs_of(automaton, traces, running=False):
    places = [np.argmax(walk(automaton, steps_of(automaton, trace, running))[0]) for trace in traces]
    return find_repairs(automaton, Batch.from_lists(traces), np.array(places), np.full(len(traces), running))


def words(automaton, *traces, running=False):
    traces = [list(trace) for trace in traces]
    repairs = repairs_of(automaton, traces, running)
    return describe(repairs, Batch.from_lists(traces), automaton.alphabet).to_pylist()


@pytest.fixture(scope="module", params=["exact", "learned"])
def line(request):
    return line_of(STEPS) if request.param == "exact" else pdfa_spark.learn([list(STEPS)] * 2000).automaton


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        ("abcefghijklmnop", "skipped d"),
        ("abcghijklmnop", "skipped d, e, f"),
        ("cdefghijklmnop", "skipped a, b"),
        ("abcdefghijklmn", "skipped o, p"),
        ("abcmdefghijklmnop", "extra m"),
        ("abcdefghijklmnopXYZ", "extra X, Y, Z"),
        ("abccdefghijklmnop", "repeated c"),
        ("abcdcdefghijklmnop", "repeated c, d"),
        ("abcdefcdghijklmnop", "repeated c, d"),
        ("abcdefbcdefghijklmnop", "repeated b, ..., f"),
        ("abdcefghijklmnop", "d came before c"),
        ("abjcdefghiklmnop", "j came before c, ..., i"),
        ("abefgcdhijklmnop", "e, f, g came before c, d"),
        ("abcmefghijklmnop", "m in place of d"),
        ("abcXefghijklmnop", "X in place of d"),
        ("abcdefghijklmnop", None),
        ("abcdefgh", None),
        ("ponmlkjihgfedcba", None),
        ("", None),
    ],
)
def test_a_slip_is_named(line, trace, expected):
    assert words(line, trace) == [expected]


def test_of_two_slips_the_blamed_one_is_repaired(line):
    batch = Batch.from_lists([list("abcXdefghijklYmnop")] * 2)
    repairs = find_repairs(line, batch, np.array([3, 13]), np.zeros(2, bool))
    assert describe(repairs, batch, line.alphabet).to_pylist() == ["extra X", "extra Y"]


def test_a_running_trace_misses_no_end(line):
    assert words(line, "abcdefghijklmn", "abcefg", running=True) == [None, "skipped d"]
    empty = Batch.from_lists([[], []])
    assert find_repairs(line, empty, np.array([-1, 0]), np.ones(2, bool)).kinds.tolist() == [NONE, NONE]


def test_an_empty_trace_skipped_everything():
    assert words(line_of("ab"), "") == ["skipped a, b"]


def test_no_traces_have_no_repairs(line):
    assert words(line) == []


def test_a_slip_is_found_before_the_event_that_shows_it():
    card, invoice = ["card", "pack", "ship", "deliver", "receipt"], ["credit", "pack", "ship", "deliver"]
    invoice += ["invoice", "remind", "pay"]
    arcs = [(0, "card", 0.5, 1), (0, "credit", 0.5, 11)]
    for first, events in (1, card), (11, invoice):
        arcs += [(at, event, 1, at + 1) for at, event in enumerate([*events[1:], None], first)]
    assert words(Automaton.from_arcs(arcs), ["card", *invoice[1:]]) == ["card in place of credit"]


def test_a_slip_deep_in_a_long_trace_is_found():
    rounds = Automaton.from_arcs([(0, "a", 0.99, 1), (0, None, 0.01, 0), (1, "b", 1, 2), (2, "c", 1, 0)])
    assert words(rounds, "abc" * 500 + "ac" + "abc" * 500) == ["skipped b"]


def test_a_log_without_order_still_has_extra_events():
    random = np.random.default_rng(0)
    traces = [random.choice(list("abcd"), random.geometric(0.1) - 1).tolist() for _ in range(3000)]
    assert words(pdfa_spark.learn(traces).automaton, "abdXcca", "Xdd") == ["extra X"] * 2


def test_shuffled_orders_are_seldom_given_a_repair():
    orders = ordinary_orders(3000)
    random = np.random.default_rng(0)
    shuffled = [random.permutation(order).tolist() for order in orders.events().to_pylist() if len(order) > 7]
    repairs = repairs_of(pdfa_spark.learn(orders).automaton, shuffled[:300])
    assert np.mean(repairs.kinds != NONE) < 0.03


def every_edit(automaton, events, start):
    """(events removed, events added, events that the slip made up) for each edit at one place."""
    likeliest, room = likeliest_symbols(automaton), min(ORDER_TUNING.max_stretch, len(events) - start)
    for size in range(1, ORDER_TUNING.max_events + 1):
        for added in product(range(FIRST_EVENT, automaton.alphabet.size), repeat=size):
            states = walk(automaton, [*events[:start], *added])[1][start:]
            if all(symbol in likeliest[state] for symbol, state in zip(added, states, strict=False)):
                yield 0, list(added), 0
                if size == 1 and room:
                    yield 1, list(added), 1
    for size in range(1, room + 1):
        stretch, before = (
            events[start : start + size],
            events[:start][-(ORDER_TUNING.max_stretch if size > 1 else 1) :],
        )
        if any(before[at : at + size] == stretch for at in range(len(before))):
            yield size, [], 0
        if size <= ORDER_TUNING.max_events:
            yield size, [], size
        for split in range(1, size):
            if min(split, size - split) <= ORDER_TUNING.max_events:
                yield size, stretch[split:] + stretch[:split], 0


def best_log_odds(automaton, trace, running):
    steps, odd = steps_of(automaton, trace, running), odd_nats(automaton)
    nats = walk(automaton, steps)[0]
    blamed, best = int(np.argmax(nats)), 0.0
    first, stop = max(0, blamed - ORDER_TUNING.lookback), blamed + 1 + ORDER_TUNING.lookahead
    for start in range(first, blamed + 1) if nats[blamed] > odd else ():
        for removed, added, made_up in every_edit(automaton, steps[: len(trace)], start):
            edited = walk(automaton, steps[:start] + added + steps[start + removed : stop])[0]
            clear_until = max(start + removed, blamed) + ORDER_TUNING.margin_steps + len(added) - removed
            if max(edited[max(first, start - ORDER_TUNING.margin_steps) : clear_until], default=0) <= odd:
                slip = max(removed, len(added)) * math.log(2) + made_up * math.log(automaton.alphabet.size)
                best = max(best, sum(nats[:stop]) - sum(edited) - slip)
    return best


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("exact", [False, True])
def test_the_search_finds_what_brute_force_finds(exact, running):
    source = random_pdfa(8, 4, branching=2, mean_length=14, seed=1)
    automaton = source if exact else pdfa_spark.learn(sample_batch(source, 3000)).automaton
    random = np.random.default_rng(running)
    traces = [trace for trace in sample_batch(source, 30, seed=1).events().to_pylist() if 3 < len(trace) < 45]
    for trace in traces:
        at, size = random.integers(len(trace) - 2), random.integers(1, 4)
        wrong = [], ["new"], trace[at : at + size][::-1], trace[at : at + size] * 2
        trace[at : at + size] = wrong[random.integers(len(wrong))]
    expected = [best_log_odds(automaton, trace, running) for trace in traces]
    assert np.count_nonzero(expected) >= 8
    assert repairs_of(automaton, traces, running).log_odds == pytest.approx(expected)
