"""Rules that correct expected chances, and how they are found and applied for a prediction."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Tables
from pdfa_spark.rules.conditions import WITH, WITHOUT, Condition, families_of
from pdfa_spark.rules.features import DATE, DATES, DURATIONS, Steps
from pdfa_spark.rules.places import grouped
from pdfa_spark.rules.scaling import scaled
from pdfa_spark.rules.search import Place
from pdfa_spark.rules.tuning import TUNING

TABLE = "rules"


class Correction(NamedTuple):
    """The rules of one place. Their classes are the next `symbols` and then all others, or no and yes."""

    symbols: Array
    rules: list[tuple[Condition, Array]]  # each with a ratio for each side and class

    def applied(self, chances: Array, steps: Steps, rows: Array) -> Array:
        """Correct the `chances` of the classes before the steps in `rows`."""
        for condition, ratios in self.rules:
            chances = scaled(chances, ratios[condition.sides(steps, rows)])
        return chances


@dataclass(frozen=True, eq=False)
class Rules(Part):
    """The corrections after each kind of event. As a part of a model, they are those of the next event."""

    corrections: dict[int, Correction]

    @staticmethod
    def fit(steps: Steps, places: Iterable[Place]) -> "Rules":
        """Find the rules on the date first, and then those on the columns and times that `steps` have."""
        columns = list(steps.batch.attributes)
        stages = DATES * steps.is_dated, [*columns, *DURATIONS * bool(columns)]
        features = [{name: steps.feature(name) for name in stage} for stage in stages]
        corrections = {}
        for place in places:
            rules = list(_rule_on_recent_steps(place))
            for stage in features:
                rules += place.predictive_rules(families_of(stage, place.rows))
            if rules:
                corrections[place.after] = Correction(place.labels, rules)
        return Rules(corrections)

    @property
    def columns(self) -> list[str]:
        """The columns of an input that the rules look at."""
        features = (rule.feature for each in self.corrections.values() for rule, _ in each.rules)
        return [name for name in dict.fromkeys(features) if name not in (*DATES, *DURATIONS)]

    def at(self, previous: Array, rows: Array) -> Iterator[tuple[Correction, Array]]:
        """Yield each correction with the `rows` that it is for, by the symbol before each step."""
        rows = rows[np.isin(previous[rows], list(self.corrections))]
        return ((self.corrections[after], own) for after, own in grouped(previous, rows))

    def to_tables(self) -> Tables:
        rows = [
            {"after": after, "feature": condition.feature, "value": condition.value, "symbols": symbols}
            | {name: bound for name in _BOUNDS if np.isfinite(bound := getattr(condition, name))}
            | {"ratios_with": ratios[WITH], "ratios_without": ratios[WITHOUT]}
            for after, (symbols, rules) in self.corrections.items()
            for condition, ratios in rules
        ]
        return {TABLE: pa.Table.from_pylist(rows, _SCHEMA)}

    @classmethod
    def from_tables(cls, tables: Tables, automaton: Automaton) -> "Rules | None":
        corrections: dict[int, Correction] = {}
        for row in tables[TABLE].to_pylist() if TABLE in tables else ():
            bounds = {name: row[name] for name in _BOUNDS if row[name] is not None}
            condition = Condition(row["feature"], row["value"], **bounds)
            ratios = np.array([row["ratios_without"], row["ratios_with"], np.ones(len(row["ratios_with"]))])
            own = corrections.setdefault(row["after"], Correction(np.array(row["symbols"], np.int32), []))
            own.rules.append((condition, ratios))
        return Rules(corrections) if corrections else None


_BOUNDS = "low", "high"
_SCHEMA = pa.schema(
    {
        "after": pa.int32(),
        "feature": pa.string(),
        "value": pa.string(),
        **dict.fromkeys(_BOUNDS, pa.float64()),
        "symbols": pa.list_(pa.int32()),
        **dict.fromkeys(["ratios_with", "ratios_without"], pa.list_(pa.float64())),
    }
)


def _rule_on_recent_steps(place: Place) -> Iterator[tuple[Condition, Array]]:
    """Yield a rule for all the steps, if they differ from a model that has learned from older ones too."""
    sides = np.full(len(place.rows), WITH)
    observed, expected = place.sums(sides)[:, WITH] + TUNING.prior
    if np.sum(observed * np.log(observed / expected)) > len(observed) / 2 + 2 * TUNING.predictive_margin:
        since = np.nanmin(place.steps.numbers(DATE)) - 1 if place.steps.is_dated else -np.inf
        yield Condition(DATE, low=float(since)), place.fit(sides)
