"""Accuracy on public data, against FlexFringe's published figures and an n-gram."""

import csv

import numpy as np
import pytest

import pdfa_spark
from benchmarks.accuracy import REAL_LOGS, excess_perplexity, held_out_split
from benchmarks.peers.kneser_ney import best_bits_per_event

pytestmark = pytest.mark.slow


def test_pautomac(shared):
    with open(shared / "baselines/pautomac.csv") as table:
        flexfringe = {row["problem"]: float(row["flexfringe_best"]) for row in csv.DictReader(table)}
    excess, states = {}, {}
    for problem in flexfringe:
        stem = shared / "data/pautomac" / problem
        model = pdfa_spark.learn(f"{stem}.pautomac.train", format="pautomac")
        log_probs = model.score(f"{stem}.pautomac.test")["log_prob"].to_numpy()
        excess[problem], states[problem] = excess_perplexity(stem, log_probs), model.info()["states"]
    assert np.exp(np.mean([np.log(excess[problem] / best) for problem, best in flexfringe.items()])) <= 0.35
    assert np.mean(list(excess.values())) <= 0.185
    assert [states[problem] for problem in ("7", "11", "27", "35", "47")] == [12, 47, 19, 47, 61]


@pytest.mark.parametrize("name", ["Sepsis", "Receipt", "HDFS", "MSNBC"])
def test_beats_the_best_n_gram(shared, name):
    seen, unseen = held_out_split(shared / "data", *REAL_LOGS[name])
    assert pdfa_spark.learn(seen).evaluate(unseen)["bits_per_event"] < best_bits_per_event(seen, unseen)[0]
