"""The two tests that `diff` and `changes` share, against SciPy."""

from dataclasses import replace

import numpy as np
from pytest import approx
from scipy.stats import chi2_contingency, rankdata

from pdfa_spark.questions.comparing.g_test import log_likelihood_ratios
from pdfa_spark.questions.comparing.rank_test import StepWaits
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch


def test_the_ratio_is_half_of_g():
    hits, totals = np.array([[3, 0, 50, 7], [9, 12, 50, 40]]), np.array([[10, 30, 100, 7], [11, 12, 100, 90]])
    tables = [np.array([own, total - own]) for own, total in zip(hits.T, totals.T, strict=True)]
    expected = [chi2_contingency(table, False, "log-likelihood").statistic / 2 for table in tables]
    assert log_likelihood_ratios(hits, totals) == approx(expected)


def test_a_side_with_no_steps_gives_no_evidence():
    assert log_likelihood_ratios(np.array([[0, 0], [4, 0]]), np.array([[0, 0], [9, 0]])).tolist() == [0, 0]


def test_a_case_has_the_mean_rank_of_its_waits():
    seconds = np.random.default_rng(0).integers(1, 20, (30, 3))
    times = np.cumsum(np.column_stack([np.zeros(30, int), seconds]), axis=1).ravel() * 10**6
    waits = StepWaits.of(replace(Batch.from_lists([["a"] * 4] * 30), times=times), Alphabet().extended(["a"]))
    ranks = waits.ranks_by_case(waits.seconds, waits.steps)
    assert ranks.means == approx(((rankdata(seconds) - 0.5) / 90).reshape(30, 3).mean(axis=1))
    assert ranks.counts.tolist() == [3] * 30
