"""A log in which each step has staff of its own."""

import numpy as np
import pandas as pd

STEPS = ("Order", "Check", "Approve", "Pay")
STAFF = {"Order": [f"clerk{n}" for n in range(30)], "Check": ["cy", "di"], "Approve": ["ann"], "Pay": [""]}


def staffed(cases, first=0, seed=0):
    """A case starts every ten minutes, and takes a minute for each step."""
    random, numbers = np.random.default_rng(seed), np.arange(first, first + cases)
    steps = [
        pd.DataFrame(
            {
                "case": numbers,
                "event": step,
                "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(10 * numbers + place, "min"),
                "user": random.choice(STAFF[step], cases),
            }
        )
        for place, step in enumerate(STEPS)
    ]
    return pd.concat(steps).sort_values("time", ignore_index=True)


def with_user(log, cases, event, user):
    return log.assign(user=log["user"].mask(log["case"].isin(cases) & (log["event"] == event), user))


def flagged(scores):
    return sorted(int(row["case"]) for row in scores.to_pylist() if row["anomaly"])
