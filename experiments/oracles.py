"""Theorem 5's simulation, and the Clark-Thollard learner."""

from itertools import combinations

from matplotlib.figure import Figure

from experiments.common import Rows, plot, started_at
from pdfa_spark.model.automaton import START, Automaton
from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.record import sizes
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.theory.clark_thollard import clark_thollard
from pdfa_spark.theory.exact_oracle import ExactOracle
from pdfa_spark.theory.families import perturbed_parity, reber
from pdfa_spark.theory.measures import distinguishability, largest_expected_length
from pdfa_spark.theory.queries import Oracle, PrefixSet
from pdfa_spark.theory.sample_oracle import sample_oracle
from pdfa_spark.theory.simulation import SimulatedOracle, simulation_calls


def simulation(figure: Figure) -> Rows:
    cyclic = [random_pdfa(8, 4, branching=3, mean_length=4, seed=seed) for seed in range(10)]
    length, rows = max(map(largest_expected_length, cyclic)), []
    for alpha in (0.2, 0.1, 0.05, 0.02, 0.01, 0.005):
        error, calls = _simulate(cyclic, alpha)
        bounded_error, bounded_calls = _simulate([perturbed_parity([1] * 8)], alpha, max_length=9)
        rows.append({
            "α": alpha,
            "largest error / α": max(error, bounded_error) / alpha,
            "most calls": calls,
            "Theorem 5's bound, ΣL/α²": round(4 * length / alpha**2),
            "our bound": round(simulation_calls(4, length, alpha)),
            "most calls, parity": bounded_calls,
            "Corollary 6's bound, Σn/α": round(2 * 9 / alpha),
        })  # fmt: skip
    for axes, lines in zip(figure.subplots(1, 2), (list(rows[0])[2:5], list(rows[0])[5:]), strict=True):
        plot(axes, rows, "α", lines, xscale="log", yscale="log", ylabel="statistical queries")
    return rows


def learner(figure: Figure) -> Rows:
    targets = [random_pdfa(n, 4, branching=3, mean_length=4, seed=n) for n in (4, 8, 16, 32, 64)]
    rows = [_learn("random", target, ExactOracle(target, seed=0)) for target in targets]
    lines = [row | {"bound, 2n²Σ": 8 * row["n"] ** 2} for row in rows]
    plot(figure.subplots(), lines, "n", ["L∞-queries", "bound, 2n²Σ"], xscale="log", yscale="log")
    figure.axes[0].set_xticks([row["n"] for row in rows], [row["n"] for row in rows])
    figure.axes[0].minorticks_off()
    figure.set_figwidth(5)

    grammar, noise, loose = reber(), random_pdfa(3, 3), {"threshold": 0.04, "precision": 0.03}
    rows.append(_learn("Reber, by Theorem 5", grammar, SimulatedOracle(ExactOracle(grammar, seed=0))))
    noisy = ExactOracle(grammar, noise, eta=2e-5, seed=0)
    rows.append(_learn("Reber, outliers 2e-5", grammar, SimulatedOracle(noisy, outliers=2e-5), **loose))
    near = ExactOracle(grammar, started_at(grammar, 2), eta=2e-5, seed=0)
    rows.append(_learn("within 4e-5 of Reber in L1", grammar, SimulatedOracle(near, near=4e-5), **loose))
    with sample_oracle(sample_batch(grammar, 20_000)) as oracle:
        return [*rows, _learn("Reber, 20,000 strings", grammar, oracle, threshold=0.01)]


def _simulate(targets: list[Automaton], alpha: float, max_length: int | None = None) -> tuple[float, int]:
    """The largest error and the most calls, over pairs of first events, with the most unhelpful answers."""
    errors, calls = [], []
    for seed, target in enumerate(targets):
        firsts = [
            name
            for name in target.alphabet.names.take(target.symbols[target.sources == START])
            if name.is_valid
        ]
        for pair in combinations([PrefixSet.of([[name.as_py()]]) for name in firsts], 2):
            source = ExactOracle(target, seed=seed)
            answer = SimulatedOracle(source, max_length=max_length).l_inf(*pair, alpha, 0.01)
            if answer is not None:
                errors.append(abs(answer - ExactOracle(target).l_inf(*pair, alpha, 0.001)))
                calls.append(source.statistical_calls)
    return max(errors), max(calls)


def _learn(name: str, target: Automaton, oracle: Oracle, **options: float) -> dict:
    mu, length = distinguishability(target), largest_expected_length(target)
    learned = clark_thollard(oracle, target.size, mu, length, 0.1, **options)
    source = getattr(oracle, "source", oracle)
    return {
        "source": name,
        "n": target.size,
        "found": sizes(learned)["states"],
        "KL": kl_divergence(target, learned).per_trace,
        "L∞-queries": oracle.l_inf_calls,
        "over n²Σ": oracle.l_inf_calls / (target.size**2 * len(target.alphabet.events)),
        "statistical queries": source.statistical_calls,
        "smallest tolerance": source.smallest_tolerance,
    }
