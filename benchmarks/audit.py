"""`audit` and `learn --clean`: slips found in dirty logs, and none in clean ones."""

from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.block_processes import Random, Trace, fits, play, random_block
from benchmarks.clean_sources import SOURCES
from benchmarks.repairs import DIRTY_LOGS, SOURCES_OF_SLIPS, Source, plant
from benchmarks.timing import stretched, timed_cases
from pdfa_spark.traces.batch import Batch

RATES = "0.05", "0.25", "0.45"
SEEDS = 10


def f1(flagged: np.ndarray, is_slip: np.ndarray) -> float:
    return 2 * np.sum(flagged & is_slip) / (flagged.sum() + is_slip.sum())


def best_f1(deviations: np.ndarray, is_slip: np.ndarray) -> float:
    """At the best threshold, for rows that come worst first."""
    scores = 2 * np.cumsum(is_slip) / (np.arange(1, len(is_slip) + 1) + is_slip.sum())
    return scores[np.append(np.diff(deviations) != 0, True)].max()


def dirty_f1(folder: Path, name: str, rate: str) -> tuple[float, float]:
    """The F1 of the verdict, and that at the best threshold."""
    path = folder / f"{name}-{rate}.csv.gz"
    rows = pdfa_spark.audit(path, attributes=pyarrow.csv.open_csv(path).schema.names[3:])
    slips = pyarrow.csv.read_csv(folder / f"{name}-{rate}.labels.csv.gz")["case"]
    is_slip = np.isin(rows["case"].cast(pa.int64()), slips)
    return f1(np.asarray(rows["anomaly"]), is_slip), best_f1(np.asarray(rows["deviation"]), is_slip)


def dirty_logs(bench: Bench) -> Table:
    scores = np.array([[dirty_f1(bench.data / "dirty", name, rate) for rate in RATES] for name in DIRTY_LOGS])
    return [
        {"Log": name}
        | {f"{float(rate):.0%} slips": f"{each:.3f}" for rate, each in zip(RATES, of_log[:, 0], strict=True)}
        | {"Mean": f"{of_log[:, 0].mean():.3f}", "At the best threshold": f"{of_log[:, 1].mean():.3f}"}
        for name, of_log in [*zip(DIRTY_LOGS, scores, strict=True), ("Mean", scores.mean(axis=0))]
    ]


def clean_logs(bench: Bench) -> Table:
    def flagged(traces: list[Trace]) -> float:
        return np.mean(pdfa_spark.audit(traces)["anomaly"])

    table: Table = []
    for name, draw in SOURCES.items():
        shares = {
            size: [flagged(draw(size, 100 + seed)) for seed in range(SEEDS)]
            for size in (300, 1000, 5000, 50_000)
        }
        table.append(
            {"Source": name}
            | {f"{size:,} cases": f"{np.mean(each):.2%} ({max(each):.2%})" for size, each in shares.items()}
        )
    return table


def slipped(source: Source, traces: list[Trace], random: Random) -> list[Trace]:
    """Each trace with a slip that the source cannot make, where one is found in a few tries."""
    events = sorted({event for trace in source.traces for event in trace})
    found = []
    for trace in traces:
        tries = (planted[0] for _ in range(10) if (planted := plant(trace, events, random)))
        found += [next((each for each in tries if each and not source.can_make(each)), None)]
    return [trace for trace in found if trace]


def cleaning(bench: Bench) -> Table:
    table: Table = []
    for name, make in SOURCES_OF_SLIPS.items():
        figures = []
        for seed in range(3):
            source, random = make(seed), np.random.default_rng(seed)
            clean, fresh = source.traces[:5000], source.traces[5000:]
            dirty, slips = clean[250:] + slipped(source, clean[:250], random), slipped(source, fresh, random)
            models = pdfa_spark.learn(clean), pdfa_spark.learn(dirty), pdfa_spark.learn(dirty, clean=True)
            found = [np.mean(model.score(slips)["anomaly"]) for model in models]
            states = [model.info()["states"] / models[0].info()["states"] for model in models[1:]]
            figures.append([*found, np.mean(models[2].score(fresh)["anomaly"]), *states])
        of_clean, of_dirty, of_cleaned, alarms, dirty_states, cleaned_states = np.array(figures).T
        table.append(
            {
                "Source": name,
                "Found, clean log": f"{of_clean.mean():.1%}",
                "Dirty log": f"{of_dirty.mean():.1%}",
                "With `--clean` (worst)": f"{of_cleaned.mean():.1%} ({of_cleaned.min():.1%})",
                "Its false alarms": f"{alarms.mean():.2%}",
                "States, dirty log": f"{dirty_states.mean():.2f}",
                "With `--clean` (most)": f"{cleaned_states.mean():.2f} ({cleaned_states.max():.2f})",
            }
        )
    return table


def with_slow_steps(cases: int, sigma: float, seed: int, share: float = 0.05) -> tuple[Batch, np.ndarray]:
    """Timed cases of which the first have one wait 20 times as long, and which those are."""
    batch = timed_cases(cases, sigma, seed)
    slow = stretched(batch.take(np.arange(int(share * cases))), 20, seed)[0]
    both = Batch.concat([slow, batch.take(np.arange(int(share * cases), len(batch)))])
    return both, np.arange(len(both)) < len(slow)


def slow_steps(bench: Bench) -> Table:
    table: Table = []
    for sigma in 0.25, 0.5, 0.75, 1.0:
        (dirty, is_slow), fresh = with_slow_steps(5000, sigma, 1), timed_cases(5000, sigma, 2)
        rows = pdfa_spark.audit(dirty, complete=True)
        is_found = np.zeros(len(dirty), bool)
        is_found[np.asarray(rows["case"].cast(pa.int64())) - 1] = [
            "time" in (each or "") for each in rows["flagged_by"].to_pylist()
        ]
        models = (pdfa_spark.learn(dirty, complete=True, clean=clean) for clean in (False, True))
        later = [
            np.mean(model.score(stretched(fresh, 20, 3)[0], complete=True)["anomaly"]) for model in models
        ]
        table.append(
            {
                "Sigma": sigma,
                "Slow cases flagged": f"{is_found[is_slow].mean():.0%}",
                "Others flagged as slow": f"{is_found[~is_slow].mean():.2%}",
                "Fresh ones that `score` finds": f"{later[0]:.0%}",
                "After `--clean`": f"{later[1]:.0%}",
            }
        )
    return table


def nights(bench: Bench) -> Table:
    """Thirty updates with 5% slips. The twentieth has an incident: one slip in a third of its cases."""
    random, table = np.random.default_rng(0), []
    process = random_block(20, random, count(1))

    def draw(cases: int) -> list[Trace]:
        return [play(process, random) for _ in range(cases)]

    source = Source(draw(2000), partial(fits, process))
    slips, incident = slipped(source, draw(1000), random), slipped(source, draw(1), random)
    logs = [
        draw(950) + slipped(source, draw(50), random) + incident * 500 * (night == 20) for night in range(31)
    ]
    for clean in False, True:
        model = None
        for log in logs:
            model = pdfa_spark.learn(log, from_model=model, clean=clean, decay=model and 0.98)
        assert model is not None
        table.append(
            {
                "Updates": "`--clean`" if clean else "Plain",
                "States": model.info()["states"],
                "Fresh slips flagged": f"{np.mean(model.score(slips)['anomaly']):.1%}",
                "The incident flagged": "yes" if model.score(incident)["anomaly"][0].as_py() else "no",
                "False alarms": f"{np.mean(model.score(draw(20_000))['anomaly']):.2%}",
            }
        )
    return table
