"""Anomaly detection on HDFS with no option, on the published split and on others like it.

The normal test blocks are a sample, so false alarms are scaled up to all of them,
and F1 is an estimate.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pdfa_spark
from benchmarks.bench import Bench, Table

NORMAL_TEST_BLOCKS = 552_640
# Seeds of the splits on which the detector was designed, and of those that were first run after that.
SPLITS = {"design": range(1, 41), "fresh": range(7001, 7041)}

Traces = list[list[str]]


class Outcome(NamedTuple):
    best_f1: float  # at the best threshold on p_value, chosen with the labels
    default_f1: float  # of the column `anomaly`
    recall: float
    false_alarms: int  # in the sample


def read(path: Path) -> Traces:
    return [line.partition(",")[2].split() for line in path.read_text().splitlines()]


def split(folder: Path, seed: int) -> tuple[Traces, Traces]:
    """Normal traces to train on and to test on. Seed 0 is the published split; others have its sizes."""
    train, test = read(folder / "hdfs_train"), read(folder / "hdfs_test_normal_sample")
    if seed == 0:
        return train, test
    pool = train + test
    pool = [pool[at] for at in np.random.default_rng(seed).permutation(len(pool))]
    return pool[: len(train)], pool[len(train) :]


def measure(folder: Path, seed: int = 0, counts: bool | None = None) -> Outcome:
    train, normal = split(folder, seed)
    model = pdfa_spark.learn(train, counts=counts)
    good, bad = model.score(normal), model.score(read(folder / "hdfs_test_abnormal"))

    def f1(found: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
        return 2 * found / (found + len(bad) + false_alarms * NORMAL_TEST_BLOCKS / len(good))

    thresholds = np.unique(bad["p_value"])
    at_each = (np.searchsorted(np.sort(rows["p_value"]), thresholds, side="right") for rows in (bad, good))
    found, false_alarms = (np.sum(rows["anomaly"].to_numpy()) for rows in (bad, good))
    return Outcome(
        float(f1(*at_each).max()), float(f1(found, false_alarms)), found / len(bad), int(false_alarms)
    )


def anomalies(bench: Bench) -> Table:
    folder = bench.data / "hdfs"
    outcomes: dict[str, Iterable[float]] = {
        "Published split": measure(folder),
        "Published split, with `--no-counts`": measure(folder, counts=False),
    }
    for name, seeds in SPLITS.items():
        others = [measure(folder, seed) for seed in seeds]
        outcomes[f"Mean of {len(seeds)} {name} splits"] = np.mean(others, axis=0)
        outcomes[f"Lowest of the {name} splits"] = np.min(others, axis=0)
    titles = "F1, best threshold", "F1, defaults", "Recall, defaults"
    return [
        {"": name} | {title: f"{value:.3f}" for title, value in zip(titles, row, strict=False)}
        for name, row in outcomes.items()
    ]
