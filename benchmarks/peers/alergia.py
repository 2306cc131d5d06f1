"""AALpy's Alergia as a process: `python alergia.py TRAIN TEST` prints each test trace's log-probability.

It learns a Markov chain without smoothing, so a thousandth of each row is spread evenly here, and a trace
that takes a missing transition goes on from the first state with that event.
"""

import math
import sys
from pathlib import Path

from aalpy.learning_algs import run_Alergia

SPREAD = 0.001


def read(path: str) -> list[list[str]]:
    return [["^", *line.split()[1:], "$"] for line in Path(path).read_text().splitlines()[1:]]


def main(train: str, test: str) -> None:
    chain = run_Alergia(read(train), automaton_type="mc", eps=0.05)
    first_with = {state.output: state for state in reversed(chain.states)}
    for trace in read(test):
        state, total = chain.initial_state, 0.0
        for event in trace[1:]:
            lost = first_with.get(event, chain.initial_state), 0.0
            state, prob = next((arc for arc in state.transitions if arc[0].output == event), lost)
            total += math.log((1 - SPREAD) * prob + SPREAD / len(first_with))
        print(total)


if __name__ == "__main__":
    main(*sys.argv[1:])
