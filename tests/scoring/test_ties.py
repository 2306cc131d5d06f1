"""Rare things that are alike tie in calibration. They must not all pass the threshold together."""

import numpy as np
import pyarrow as pa
import pytest

import pdfa_spark

CASES = 10_000


def orders(seed, oddity):
    """Orders of five steps, an hour apart. Each has the `oddity` by the same chance, so none is a fault."""
    random, shape = np.random.default_rng(seed), (CASES, 5)
    events = np.tile(np.array(["open", "pay", "pack", "ship", "close"], object), (CASES, 1))
    waits, amounts, chances = np.full(shape, 3600), np.ones(shape, int), random.random(CASES)
    if oddity == "new events":
        rare = np.flatnonzero(chances < 0.01)
        events[rare, 2] = [f"coupon {seed}-{case}" for case in rare]
    elif oddity == "timeouts":
        waits[chances < 0.004, 2] = 3 * 86_400
    else:
        amounts = np.round(random.lognormal(3, 1, shape)).astype(int)
    seconds = 100 * np.arange(CASES)[:, None] + waits.cumsum(axis=1)
    times = np.datetime64("2026-01-01T00:00:00") + seconds.ravel()
    cases = np.repeat(np.arange(CASES), 5)
    return pa.table({"case": cases, "event": events.ravel(), "time": times, "amount": amounts.ravel()})


@pytest.mark.parametrize(
    ("oddity", "options"),
    [
        ("rare amounts", {"attributes": "amount", "untimed": True}),
        ("new events", {"untimed": True}),
        ("new events", {"untimed": True, "counts": True}),
        ("timeouts", {"budget": 60_000}),  # so that the folds' waits are those of a sample
    ],
    ids=str,
)
def test_at_most_the_rate_is_flagged_for_any_seed(oddity, options):
    fresh = orders(0, oddity)
    for seed in range(1, 5):
        model = pdfa_spark.learn(orders(seed, oddity), complete=True, **options)
        assert np.mean(model.score(fresh, complete=True)["anomaly"]) <= model.summary["false_alarm_rate"]


def test_a_new_value_is_still_flagged_where_none_came_before():
    model = pdfa_spark.learn(orders(1, "timeouts"), attributes="amount", untimed=True, complete=True)
    odd = orders(0, "rare amounts").slice(0, 500)
    assert model.score(odd, complete=True)["flagged_by"].to_pylist() == ["attributes"] * 100
