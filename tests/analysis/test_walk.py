"""Both ways of walking traces through an automaton, against a step-by-step walk."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from pytest import approx

from pdfa_spark.model import walk as walking
from pdfa_spark.model.automaton import NOWHERE
from pdfa_spark.traces.batch import Batch
from tests.analysis.brute_force import automata, move, seeds


def plain_walk(automaton, events, state):
    """The state before each step, and its probability."""
    for event in [*events, None]:
        prob, target = move(automaton, state, event) if state != NOWHERE else (0, NOWHERE)
        yield state, prob
        state = target if prob else NOWHERE


@pytest.mark.parametrize("most_tabulated", [0, 1 << 16], ids=["side by side", "by table"])
@given(automata, seeds)
def test_a_walk_takes_the_steps_of_each_trace(most_tabulated, automaton, seed):
    random = np.random.default_rng(seed)
    traces = [random.choice(automaton.alphabet.events, random.integers(6)).tolist() for _ in range(12)]
    origins = random.integers(automaton.size, size=len(traces))
    with patch.multiple(walking, MAX_TABULATED=most_tabulated, LANES=3):
        found = walking.walk(automaton, Batch.from_lists(traces), origins)
    wanted = [list(plain_walk(automaton, *start)) for start in zip(traces, origins, strict=True)]
    assert found.states.tolist() == [state for steps in wanted for state, _ in steps]
    assert np.exp(found.log_probs) == approx([prob for steps in wanted for _, prob in steps])
    assert np.exp(found.prefix_log_probs) == approx([np.prod([p for _, p in steps[:-1]]) for steps in wanted])
