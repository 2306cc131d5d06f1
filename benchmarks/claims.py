"""Generated logs of claims, in which a planted rule decides which are rejected."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

KINDS = ("threshold", "category", "pair")
START = pd.Timestamp("2026-01-01")
DAYS = 200


def random_cases(count: int, random: np.random.Generator) -> pd.DataFrame:
    """Claims with a day and attributes, all independent."""
    return pd.DataFrame(
        {
            "case": [f"claim {number}" for number in range(count)],
            "day": random.uniform(0, DAYS, count),
            "amount": random.lognormal(6.5, 1, count).round(2),
            "age": random.integers(18, 80, count),
            "department": random.choice(["Sales", "Legal", "Stores", "Design"], count),
            "channel": random.choice(["web", "mail", "phone"], count),
            "vendor": np.char.add("vendor ", random.integers(200, size=count).astype(str)),
        }
    )


def events_of(
    cases: pd.DataFrame, chances: Any, random: np.random.Generator, days_to_pay: Any = 1.0
) -> pd.DataFrame:
    """Each claim is created, perhaps noted, and submitted. It is rejected by `chances`, or else paid."""
    is_rejected, everyone = random.random(len(cases)) < chances, np.ones(len(cases), bool)
    steps = [
        ("Create", everyone, 0.0),
        ("Note", random.random(len(cases)) < 0.3, 0.1),
        ("Submit", everyone, 0.2),
        ("Reject", is_rejected, 0.5),
        ("Approve", ~is_rejected, 0.5),
        ("Pay", ~is_rejected, days_to_pay),
    ]
    days, parts = cases["day"].to_numpy(), []
    for event, has_it, wait in steps:
        days = days + np.asarray(has_it) * wait * random.lognormal(0, 0.5, len(cases))
        clerks = np.char.add("clerk ", random.integers(12, size=len(cases)).astype(str))
        time = (START + pd.to_timedelta(days, "D")).round("s")
        parts.append(cases.drop(columns="day").assign(event=event, time=time, clerk=clerks)[has_it])
    return pd.concat(parts, ignore_index=True)


class Claims(NamedTuple):
    events: pd.DataFrame
    amounts: np.ndarray
    threshold: float
    columns: set[str]  # of the planted rule

    @staticmethod
    def planted(kind: str, seed: int, count: int = 5000) -> "Claims":
        """Where the rule holds, 40% are rejected, or for a pair 60%. Elsewhere 10% are."""
        random = np.random.default_rng([seed, KINDS.index(kind)])
        cases = random_cases(count, random)
        threshold = cases["amount"].quantile(random.uniform(0.3, 0.8))
        holds = {"amount": cases["amount"] > threshold, "department": cases["department"] == "Legal"}
        columns = {"threshold": {"amount"}, "category": {"department"}, "pair": set(holds)}[kind]
        chances = np.where(np.all([holds[name] for name in columns], axis=0), 0.2 + 0.2 * len(columns), 0.1)
        return Claims(events_of(cases, chances, random), cases["amount"].to_numpy(), threshold, columns)

    def check(self, rules: Sequence[Any]) -> tuple[bool, bool]:
        """Whether the planted rule is first, and whether its threshold is then within two percentiles."""
        first = {rule.attribute: rule for rule in rules[: len(self.columns)] if rule.after == "Submit"}
        if set(first) != self.columns or ("department" in first and first["department"].value != "Legal"):
            return False, False
        if "amount" not in first:
            return True, True
        found = first["amount"].low or first["amount"].high or 0
        return True, abs(np.mean(self.amounts <= found) - np.mean(self.amounts <= self.threshold)) <= 0.02
