"""An automaton as a Markov chain, and the sparse linear systems that sum over all its traces.

With back-offs the transition matrix P is dense, but (I - W) P is not, where W holds the back-off weights: an
arc adds its own probability and takes away what backing off would have given its symbol.
"""

from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.progress import warn
from pdfa_spark.model.automaton import NOWHERE, START, Automaton, Router, step
from pdfa_spark.model.links import Links
from pdfa_spark.model.tuning import TUNING


@kernel
def _follow(router: Router, states: Array, symbols: Array, log_probs: Array, targets: Array) -> None:
    for at in range(len(states)):
        log_probs[at], targets[at] = step(router, states[at], symbols[at])


def follow(automaton: Automaton, states: Array, symbols: Array) -> tuple[Array, Array]:
    """For each i, give the probability of `symbols[i]` in `states[i]`, and the state that it leads to."""
    log_probs, targets = np.empty(len(states)), np.empty(len(states), np.int32)
    _follow(automaton.router, states.astype(np.int32), symbols.astype(np.int32), log_probs, targets)
    return np.exp(log_probs), targets


class Chain(NamedTuple):
    """The sparse matrices (I - W) P and W. Entries of the first with the same source and target add up."""

    sources: Array
    targets: Array  # NOWHERE ends a trace
    probs: Array
    backoffs: Array
    backoff_weights: Array

    @staticmethod
    def of(automaton: Automaton) -> "Chain":
        sources, backoffs = automaton.sources, automaton.backoffs
        weights = np.where(backoffs == NOWHERE, 0.0, automaton.backoff_weights)
        hidden_probs, hidden_targets = follow(automaton, backoffs[sources], automaton.symbols)
        return Chain(
            np.concatenate([sources, sources]),
            np.concatenate([automaton.targets, hidden_targets]),
            np.concatenate([automaton.probs, -weights[sources] * hidden_probs]),
            backoffs,
            weights,
        )

    def consultations(self, start: int) -> Array:
        """The expected number of times that a trace from `start` is in each state, or backs off to it."""
        entry = np.eye(1, len(self.backoffs), start)[0]
        shares = _solve(self, entry, entry, "T")
        return np.asarray(shares / (shares @ self._ends()))

    def visits(self, start: int) -> Array:
        """How often one trace from `start` is in each state."""
        consulted = self.consultations(start)
        passed_on = np.bincount(self.backoffs + 1, self.backoff_weights * consulted, len(consulted) + 1)[1:]
        return np.maximum(0.0, consulted - passed_on)

    def steps(self) -> Array:
        """The expected number of steps from each state, the end included."""
        entry = np.eye(1, len(self.backoffs), START)[0]
        ending = _solve(self, entry, self._ends())
        return np.asarray((1 - ending) / ending[START])

    def _ends(self) -> Array:
        """(I - W) times the probability of ending, which is 1 in a state that has no way on."""
        size, ends = len(self.backoffs), self.targets == NOWHERE
        dead = (np.bincount(self.sources, minlength=size) == 0) & (self.backoffs == NOWHERE)
        return np.bincount(self.sources[ends], self.probs[ends], size) + dead

    def matrix(self) -> Any:
        """(I - W)(I - P)."""
        from scipy.sparse import csr_matrix

        states = np.arange(len(self.backoffs))
        rows = np.concatenate([states, states, self.sources])
        columns = np.concatenate([states, self.backoffs, self.targets])
        values = np.concatenate([np.ones(len(states)), -self.backoff_weights, -self.probs])
        kept = columns != NOWHERE
        return csr_matrix((values[kept], (rows[kept], columns[kept])), shape=(len(states), len(states)))


def _solve(chain: Chain, row: Array, right: Array, way: str = "N") -> Array:
    """Solve (the chain's matrix + (I - W) 1 · `row`) x = `right`. If `way` is "T", solve its transpose.

    Where traces hardly ever end, the matrix alone is nearly singular. The added rank-one term moves
    its smallest eigenvalue away from 0, and callers undo it by the Sherman-Morrison formula.
    """
    from scipy.sparse import bmat
    from scipy.sparse.linalg import splu

    matrix, column = chain.matrix(), 1 - chain.backoff_weights
    if len(right) > TUNING.always_direct:
        solution, residual = _iterate(chain, matrix, column, row, right, way)
        if residual < 100 * TUNING.residual:
            return solution
        if len(right) > TUNING.max_direct:
            warn(
                "The model is too large to solve exactly, so expected lengths and visits are approximate "
                "(residual %.1g).",
                residual,
            )
            return solution
        # Iteration is slow only on long, thin graphs, and those factorise quickly.
    bordered = bmat([[matrix, column[:, None]], [row[None, :], -np.ones((1, 1))]], "csc")
    return np.asarray(splu(bordered).solve(np.append(right, 0), way)[:-1])


def _iterate(
    chain: Chain, matrix: Any, column: Array, row: Array, right: Array, way: str
) -> tuple[Array, float]:
    """Solve the system of `_solve` by a Krylov method. Returns the solution and its relative residual."""
    from scipy.sparse.linalg import LinearOperator, gcrotmk

    # Each back-off, and each step of a run of near-certain ones, would take an iteration. A state has at
    # most one of each, so the preconditioner can follow them all at no cost.
    size, is_certain = len(right), chain.probs > 0.5
    next_states, next_probs = np.full(size, NOWHERE), np.zeros(size)
    next_states[chain.sources[is_certain]] = chain.targets[is_certain]
    next_probs[chain.sources[is_certain]] = chain.probs[is_certain]
    backoffs, runs = Links.of(chain.backoffs, chain.backoff_weights), Links.of(next_states, next_probs)
    if way == "T":
        matrix, column, row = matrix.T, row, column
        guide = LinearOperator(matrix.shape, lambda x: backoffs.pass_on(runs.pass_on(x)), dtype=float)
    else:
        guide = LinearOperator(matrix.shape, lambda x: runs.gather(backoffs.gather(x)), dtype=float)
    lifted = LinearOperator(matrix.shape, lambda x: matrix @ x + column * (row @ x), dtype=float)
    solution, _ = gcrotmk(lifted, right, rtol=TUNING.residual, M=guide, m=10, k=5, maxiter=TUNING.max_rounds)
    return solution, float(np.linalg.norm(lifted @ solution - right) / np.linalg.norm(right))
