"""What each heuristic of the default learner is worth: the learner without it, beside the default."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.accuracy import REAL_LOGS, excess_over, held_out_split, traces_of
from benchmarks.bench import Bench, Table
from benchmarks.hidden_sources import random_problem
from benchmarks.peers.kneser_ney import Traces, best_bits_per_event
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.corpus import BUDGET, Corpus
from pdfa_spark.learning.learner import Past
from pdfa_spark.learning.tuning import Tuning
from pdfa_spark.model.automaton import SAFE, Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likelihood import bits_per_event, log_probs
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.traces.batch import Batch

NEVER = 10**9


def changed(**groups: dict[str, Any]) -> Tuning:
    """The default tuning with other values in some groups."""
    default = Tuning()
    return default._replace(**{name: getattr(default, name)._replace(**new) for name, new in groups.items()})


WITHOUT_CONTEXTS = changed(contexts={"max_depth": 0})
ABLATIONS = {
    "Nodes below a candidate": changed(evidence={"profile_nodes": 1}),
    "Ranking states for those nodes": changed(ranking={"inner_reach": 0}),
    "Bigrams in the prior": changed(evidence={"unigram_weight": 1e9}),
    "Distinctness test": changed(evidence={"distinct_above": np.inf}),
    "Merge margin": changed(decisions={"merge_margin": 0.0}),
    "Its fading for a certain next event": changed(decisions={"forced_traces": np.inf}),
    "Three traces for a state": changed(decisions={"fewest_traces": 1.0}),
    "Test for noise": changed(decisions={"small_alphabet": np.inf}),
    "Largest candidates first": changed(decisions={"round_span": np.inf}),
    "Stages after the first": changed(stages={"max_stages": 1}),
    "Deciding below the average candidate": changed(stages={"decide_one_in": 1}),
    "Waiting with small candidates": changed(stages={"sampled_traces": 0, "counted_traces": 0}),
    "A longer head for more traces": changed(windows={"traces_per_head_event": NEVER}),
    "Windows, and so the next three": changed(windows={"shortest_head": NEVER, "longest_head": NEVER}),
    "Rewiring": changed(rewiring={"rounds": 1}),
    "Hidden states": changed(hidden={"fewest_states": NEVER}),
    "Rewiring's bonus for busy states": changed(rewiring={"popularity": 0.0}),
    "Way back from the ground": changed(way_back={"fewest_uses": NEVER}),
    "Contexts": WITHOUT_CONTEXTS,
    "Dropping contexts of no effect": changed(contexts={"least_effect": -np.inf}),
    "Discounts": changed(smoothing={"discounts": (0.0,)}),
    "Larger discounts for larger counts": changed(smoothing={"table_exponent": 0.0}),
    "A strength for each row": changed(smoothing={"small_discount": 0.0, "large_strength": np.inf}),
    "Its prior by row size": changed(smoothing={"size_ratio": 1e18}),
    "Second sweep": changed(smoothing={"sweeps": 1}),
    "Damped counts in the first sweep": changed(smoothing={"first_sweep_exponent": 1.0}),
    "Shared directions": changed(directions={"symbols": 0}),
    "Bounds on cost (raised fourfold)": changed(
        evidence={"prior_events": 4_000_000, "profile_depth": 32},
        ranking={"root_reach": 32768, "root_shortlist": 128, "inner_reach": 256, "inner_shortlist": 16},
        way_back={"events": 400_000},
        smoothing={"fitted_arcs": 40_000, "fitted_rows": 8000},
    ),
}


class Problem(NamedTuple):
    corpus: Corpus
    measure: Callable[[Automaton], float]  # lower is better
    budget: int = BUDGET

    @staticmethod
    def of(traces: Batch | Traces, measure: Callable[[Automaton], float], budget: int = BUDGET) -> "Problem":
        batch = traces if isinstance(traces, Batch) else Batch.from_lists(traces)
        return Problem(Corpus.read(EmbeddedEngine().distribute([batch]), 0, budget), measure, budget)

    def learn(self, tuning: Tuning) -> Automaton:
        return StagedAdaCT(self.budget, tuning=tuning).learn(self.corpus, Past()).automaton


def _by_excess(train: Traces, test: Traces, truth: np.ndarray) -> Problem:
    batch = Batch.from_lists(test)
    return Problem.of(train, lambda model: excess_over(truth, log_probs(model, batch)))


def _by_bits(train: Batch | Traces, test: Batch, budget: int = BUDGET) -> Problem:
    return Problem.of(train, lambda model: bits_per_event(model, test), budget)


def _by_states(train: Traces) -> Problem:
    return Problem.of(train, lambda model: np.count_nonzero(model.kinds == SAFE))


def _pautomac(data: Path) -> list[Problem]:
    stems = sorted(str(file).removesuffix(".train") for file in data.glob("pautomac/*.train"))
    return [
        _by_excess(
            traces_of(f"{stem}.train", "pautomac"),
            traces_of(f"{stem}.test", "pautomac"),
            np.loadtxt(f"{stem}_solution.txt", skiprows=1),
        )
        for stem in stems
    ]


def _real(data: Path, names: list[str]) -> list[Problem]:
    splits = (held_out_split(data, *REAL_LOGS[name]) for name in names)
    return [_by_bits(seen, Batch.from_lists(unseen)) for seen, unseen in splits]


def _long(states: int, branching: int, events: int) -> Problem:
    source = random_pdfa(states, branching=branching, mean_length=1e12)
    train, test = (sample_batch(source, 1, seed=seed, max_length=events) for seed in (0, 1))
    return _by_bits(train, test)


def problems(data: Path) -> dict[str, list[Problem]]:
    """The problems behind each column of the table."""
    random, large, small = np.random.default_rng(0), random_pdfa(1000, 20), random_pdfa(40)
    usual = sample_batch(small, 5000, seed=1).events().to_pylist()
    with_stray_event = Batch.from_lists([[*trace[:3], "?", *trace[3:]] for trace in usual if len(trace) > 20])
    noise = [random.integers(1000, size=random.geometric(0.3)).astype(str).tolist() for _ in range(10_000)]
    loops = [["a", *["b", "c", "d"] * random.geometric(0.25), "e"] for _ in range(1000)]
    return {
        "PAutomaC": _pautomac(data),
        "Generated": [
            _by_excess(*random_problem(kind, seed))
            for kind in ("HMM", "PFA", "DPFA")
            for seed in range(100, 104)
        ],
        "Six logs": _real(data, [name for name in REAL_LOGS if name != "FIFA"]),
        "FIFA": _real(data, ["FIFA"]),
        "Staged": [_by_bits(sample_batch(large, 100_000), sample_batch(large, 10_000, seed=1), 100_000)],
        "Long": [_long(40, 7, 1_000_000)],
        "Dense": [_long(20, 10, 300_000)],
        "Stray": [_by_bits(sample_batch(small, 20_000), with_stray_event)],
        "Noise": [_by_states(noise)],
        "Loop": [_by_states(loops)],
    }


def measured(columns: dict[str, list[Problem]], tuning: Tuning) -> dict[str, float]:
    """The geometric mean of each column's measure, the arcs of all models, and the CPU time for all."""
    results, arcs, started = {}, [], time.process_time()
    for name, own in columns.items():
        models = [problem.learn(tuning) for problem in own]
        values = [problem.measure(model) for problem, model in zip(own, models, strict=True)]
        results[name] = float(np.exp(np.log(values).mean()))
        arcs += [len(model.sources) for model in models]
    return results | {"Arcs": sum(arcs), "Time": time.process_time() - started}


def _change(column: str, value: float, default: float) -> str:
    if column in ("Noise", "Loop"):
        return "" if value == default else f"{value - default:+.0f}"
    digits = {"PAutomaC": 0, "Generated": 0, "Arcs": 0, "Time": 0, "Six logs": 2, "FIFA": 2}.get(column, 1)
    percent = round(100 * (value / default - 1), digits)
    return f"{percent:+.{digits}f}%" if percent else ""


def ablations(bench: Bench) -> Table:
    columns = problems(bench.data)
    measured({name: columns[name] for name in ("Six logs", "Dense")}, Tuning())  # to compile
    default = measured(columns, Tuning())
    table: Table = [
        {"Without": "(the default's own figures)"}
        | {name: f"{value:,.0f}" if value > 1000 else f"{value:.3g}" for name, value in default.items()}
    ]
    for name, tuning in ABLATIONS.items():
        results = measured(columns, tuning)
        table.append({"Without": name} | {key: _change(key, results[key], default[key]) for key in default})
    return table


def lead_over_n_grams(bench: Bench) -> Table:
    """Bits per event on each real log beside the best n-gram's, with contexts and without them."""
    table: Table = []
    for name, log in REAL_LOGS.items():
        seen, unseen = held_out_split(bench.data, *log)
        problem, n_gram = _by_bits(seen, Batch.from_lists(unseen)), best_bits_per_event(seen, unseen)[0]
        without, with_them = (problem.measure(problem.learn(each)) for each in (WITHOUT_CONTEXTS, Tuning()))
        table.append(
            {
                "Log": name,
                "Without contexts": f"{without / n_gram - 1:+.2%}",
                "With": f"{with_them / n_gram - 1:+.2%}",
            }
        )
    return table
