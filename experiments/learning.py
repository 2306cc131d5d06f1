"""The paper method against its targets, and against the default method."""

import os
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import pdfa_spark
from experiments.common import Rows, held, plot
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.theory.adact import AdaCT
from pdfa_spark.theory.families import reber
from pdfa_spark.theory.similarity import TESTS, PaperTest
from pdfa_spark.theory.table import confidence_per_test
from pdfa_spark.traces.alphabet import FIRST_EVENT, Alphabet
from pdfa_spark.traces.batch import Batch
from tests.theory import naive

SHARED = Path(os.environ.get("PDFA_SHARED", Path(__file__).parents[2] / "shared"))
TARGET = random_pdfa(12, 6, branching=3, mean_length=6)
SEEDS = range(3)


def recovery(figure: Figure) -> Rows:
    checks = {
        "Every stage equals the naive version's (random targets, 4,000 strings)": list(
            map(_is_naive, range(20))
        ),
        "Reber's 6 states and 10 transitions (20,000 strings)": [_finds_reber(20_000, s) for s in range(20)],
    }
    if (train := SHARED / "data/pautomac/7.pautomac.train").exists():
        model = pdfa_spark.learn(train, format="pautomac", method="paper", max_states=12, delta=0.05)
        checks["The 12 states of PAutomaC 7 (n = 12, δ = 0.05)"] = [model.summary["states"] == 12]
    return [{"check": name, "holds": f"{sum(runs)} of {len(runs)}"} for name, runs in checks.items()]


def reber_sizes(figure: Figure) -> Rows:
    def least(**options: object) -> int:
        sizes = (round(25 * 2 ** (step / 2)) for step in range(30))
        return next(size for size in sizes if all(_finds_reber(size, seed, **options) for seed in range(10)))

    rows = [{"test": test, "strings": least(test=test)} for test in TESTS]
    return [*rows, {"test": "default method", "strings": least(method="adact", max_states=None)}]


def sample_size(figure: Figure) -> Rows:
    methods = {
        "paper, ε = 0.1": {"method": "paper", "max_states": TARGET.size},
        "paper, ε = 0.001": {"method": "paper", "max_states": TARGET.size, "epsilon": 0.001},
        "default": {},
    }
    rows = []
    for size in (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000):
        samples = [sample_batch(TARGET, size, seed) for seed in SEEDS]
        rows.append({"strings": size} | _fits(TARGET, samples, methods))
    return _plotted(figure, rows, "strings", methods, xscale="log")


def outliers(figure: Figure) -> Rows:
    size, noise, rows = 100_000, random_pdfa(8, 6, branching=2, mean_length=6, seed=1), []
    for eta in (0.0, 0.001, 0.003, 0.01, 0.03, 0.1):
        paper = {"method": "paper", "max_states": TARGET.size}
        methods = {"paper": paper, "paper, --outliers": paper | {"outliers": eta}}
        methods |= {"default": {}, "default, --outliers": {"outliers": eta}}
        odd = round(eta * size)
        samples = [
            Batch.concat([sample_batch(TARGET, size - odd, s), sample_batch(noise, odd, s)]) for s in SEEDS
        ]
        rows.append({"η": eta} | _fits(TARGET, samples, methods))
    _plotted(figure, rows, "η", methods)
    for axes in figure.axes:
        axes.set_xscale("symlog", linthresh=0.001, linscale=0.5)
        axes.set_xlim(0, 0.12)
    return rows


def _is_naive(seed: int) -> bool:
    sample = sample_batch(random_pdfa(6, 4, branching=2, mean_length=3, seed=seed), 4_000, seed)
    alphabet = Alphabet().extended(sample.trimmed().names.to_pylist())
    test = PaperTest(confidence_per_test(6, len(alphabet.events), 0.05))
    stages = AdaCT(held(sample, alphabet), 6, test).stages()
    named = [(stage.source, alphabet.events[stage.symbol - FIRST_EVENT], *stage[2:]) for stage in stages]
    return named == naive.adact(sample.events().to_pylist(), 6, 0.05)[0]


def _finds_reber(size: int, seed: int, **options: object) -> bool:
    summary = pdfa_spark.learn(
        sample_batch(reber(), size, seed), **{"method": "paper", "max_states": 6} | options
    ).summary
    return (summary["states"], summary["transitions"]) == (6, 10)


def _fits(target: Automaton, samples: list[Batch], methods: dict[str, dict]) -> dict[str, float]:
    """For each method, the median KL divergence and number of states."""
    models = {
        name: [pdfa_spark.learn(batch, **options) for batch in samples] for name, options in methods.items()
    }
    bits = {
        f"KL: {name}": float(np.median([kl_divergence(target, model.automaton).per_trace for model in runs]))
        for name, runs in models.items()
    }
    return bits | {
        f"states: {name}": int(np.median([m.summary["states"] for m in runs]))
        for name, runs in models.items()
    }


def _plotted(figure: Figure, rows: Rows, x: str, methods: dict[str, dict], **settings: str) -> Rows:
    left, right = figure.subplots(1, 2)
    plot(
        left, rows, x, [f"KL: {name}" for name in methods], ylabel="bits per string", yscale="log", **settings
    )
    plot(
        right,
        rows,
        x,
        [f"states: {name}" for name in methods],
        ylabel=f"states, of {TARGET.size}",
        **settings,
    )
    return rows
