"""Sources in which no step has a chance under 2%, so that none of their traces is a slip."""

from collections.abc import Callable
from itertools import count

import numpy as np

from benchmarks.block_processes import Random, Trace, play, random_block
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.sampling import sample_batch

LEAST = 0.02


def _shares(choices: int, random: Random) -> np.ndarray:
    """Skewed chances, so that many lie just above the least."""
    return LEAST + (1 - LEAST * choices) * random.dirichlet(np.full(choices, 0.5))


def _drawn(arcs: list, traces: int, seed: int) -> list[Trace]:
    drawn = sample_batch(Automaton.from_arcs(arcs), traces, seed).events().to_pylist()
    return [["open", *trace] for trace in drawn]


def tangle(traces: int, seed: int) -> list[Trace]:
    """A random automaton of 5 to 40 states, whose events are shared among them."""
    random = np.random.default_rng(seed)
    states, symbols, arcs = int(random.integers(5, 41)), int(random.integers(6, 25)), []
    for state in range(states):
        events = [f"e{each}" for each in random.choice(symbols, random.integers(1, 5), replace=False)]
        targets = [(state + 1) % states, *random.integers(states, size=len(events) - 1).tolist()]
        ends = [None] * (state % 3 == 2)
        chances = _shares(len(events) + len(ends), random)
        arcs += zip(
            [state] * len(chances), events + ends, chances, targets + [NOWHERE] * len(ends), strict=True
        )
    return _drawn(arcs, traces, seed)


def line_with_options(traces: int, seed: int) -> list[Trace]:
    """A line of 5 to 15 tasks. Some may be skipped, repeated or follow a check, in 2 to 4% of cases."""
    random = np.random.default_rng(seed)
    tasks, arcs = int(random.integers(5, 16)), []
    for task in range(tasks):
        options = [(f"task {task + 1}", min(task + 2, tasks)), (f"task {task - 1}", task), ("check", task)]
        allowed = [option for option in options if random.random() < 0.3]
        chances = random.uniform(LEAST, 2 * LEAST, len(allowed))
        arcs += [(task, event, chance, to) for (event, to), chance in zip(allowed, chances, strict=True)]
        arcs.append((task, f"task {task}", 1 - chances.sum(), task + 1))
    return _drawn([*arcs, (tasks, None, 1.0, NOWHERE)], traces, seed)


def blocks(traces: int, seed: int) -> list[Trace]:
    """A process of 12 to 30 tasks in sequences, choices, loops and parallel runs."""
    random = np.random.default_rng(seed)
    process = random_block(int(random.integers(12, 31)), random, count(1))
    return [play(process, random) for _ in range(traces)]


SOURCES: dict[str, Callable[[int, int], list[Trace]]] = {
    "Random automata": tangle,
    "Lines with rare options": line_with_options,
    "Block processes": blocks,
}
