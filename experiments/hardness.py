"""The lower bounds on parities, and the gap between the two distinguishabilities."""

from dataclasses import replace
from math import ceil, log

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from experiments.common import Rows, held, plot, started_at
from pdfa_spark.model.analysis import expected_lengths
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.distances import nearest_neighbours
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.theory.adversary import Adversary, learn_parity
from pdfa_spark.theory.comparison import paired
from pdfa_spark.theory.families import padded_parity, perturbed_parity
from pdfa_spark.theory.measures import distinguishability, prefix_distinguishability
from pdfa_spark.theory.similarity import DISTINCT, PaperTest
from pdfa_spark.traces.alphabet import END
from pdfa_spark.traces.batch import Batch

ALPHA, BETA, PADDED_STATES = 0.1, 0.05, 40
DELTA, MEASURED_BITS = 0.05, 16


def adversary(figure: Figure) -> Rows:
    def queries(bits: int, padding: int) -> int:
        opponent = Adversary(bits, padding)
        learn_parity(opponent, bits, ALPHA, BETA, padding)
        if opponent.consistent.sum() != 1:
            raise RuntimeError("The learner stopped before the adversary was down to one parity.")
        return opponent.l_inf_calls

    rows = []
    for bits in range(8, 16):
        padding = PADDED_STATES - 2 * bits - 2
        rows.append({
            "bits, n": bits,
            "queries": queries(bits, 0),
            "lower bound, 2ⁿα²β²": 2**bits * (ALPHA * BETA) ** 2,
            "1/μ, padded": round(1 / distinguishability(padded_parity([1] * bits, padding))),
            "queries, padded": queries(bits, padding),
        })  # fmt: skip
    left, right = figure.subplots(1, 2)
    plot(left, rows, "bits, n", ["queries", "lower bound, 2ⁿα²β²"], yscale="log", title="Parities")
    title = f"Padded to {PADDED_STATES} states"
    plot(right, rows, "1/μ, padded", ["queries, padded"], title=title)
    return rows


def perturbed(figure: Figure) -> Rows:
    rows = []
    for bits in range(4, 29, 4):
        target = perturbed_parity([1] * bits)
        mu, mu_prefix = distinguishability(target), prefix_distinguishability(target)
        row = {"n": 2 * bits, "μ": mu, "μ′": mu_prefix, "n·μ′": 2 * bits * mu_prefix}
        row |= {"L∞ test, computed": _computed(mu, bits), "prefix test, computed": _computed(mu_prefix, bits)}
        if bits <= MEASURED_BITS:
            hardest, hardest_prefix = _nearest(target, whole=True), _nearest(target, whole=False)
            row["L∞ test"] = _measured(hardest, _computed(mu, bits) // 3, only_whole=True)
            row["prefix test"] = _measured(hardest_prefix, _computed(mu_prefix, bits) // 3)
            row["prefix test, L∞'s pair"] = _measured(hardest, 20)
        rows.append(row)
    left, right = figure.subplots(1, 2)
    plot(left, rows, "n", ["μ", "μ′"], yscale="log")
    plot(right, rows, "n", list(rows[0])[4:], yscale="log", ylabel="strings a side")
    return rows


def _computed(distance: float, length: int) -> int:
    """The size at which the threshold of Test_Distinct falls to this distance."""
    size = 1
    for _ in range(10):
        size = ceil(2 / distance**2 * log(16 * size * (length + 1) / DELTA))
    return size


def _nearest(target: Automaton, *, whole: bool) -> list[Automaton]:
    state, other = min(nearest_neighbours(target, whole=whole).items(), key=lambda item: item[1].distance)
    return [started_at(target, state), started_at(target, other.state)]


def _measured(sources: list[Automaton], size: int, *, only_whole: bool = False) -> int:
    """The first size, in steps of 25%, at which two runs of three tell the sources apart."""
    random, test, supports = np.random.default_rng(0), PaperTest(DELTA), list(map(_support, sources))

    def told_apart() -> bool:
        samples = [replace(strings, weights=random.multinomial(size, probs)) for strings, probs in supports]
        pair = paired(*(held(s.take(np.flatnonzero(s.weights)), sources[0].alphabet) for s in samples), test)
        read = (pair.rows["symbol"] == END) | (not only_whole)
        return (
            test.interval(pair._replace(rows=pair.rows[read], counts=pair.counts[:, read])).verdict
            == DISTINCT
        )

    while sum(told_apart() for _ in range(3)) < 2:
        size = ceil(1.25 * size)
    return size


def _support(source: Automaton) -> tuple[Batch, np.ndarray]:
    """All strings of the source's one length, with their probabilities. A sample is then a multinomial."""
    length = round(expected_lengths(source)[START])
    bits = (np.arange(2**length)[:, None] >> np.arange(length) & 1).astype(np.int32)
    names, offsets = pa.array(["0", "1"], pa.large_string()), length * np.arange(len(bits) + 1)
    strings = Batch(names, bits.ravel(), offsets, np.ones(len(bits), np.int64))
    probs = np.exp(log_probs(source, strings))
    return strings, probs / probs.sum()
