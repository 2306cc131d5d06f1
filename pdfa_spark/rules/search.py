"""The search at one place for the condition under which what happened differs most from what was expected.

Once a condition is allowed for, the expected chances include its effect. So each further rule must explain
what the earlier ones did not.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.rules.conditions import NOT_KNOWN, WITH, WITHOUT, Condition, Family, sums_by_bin
from pdfa_spark.rules.features import Steps
from pdfa_spark.rules.scaling import scale_to_counts
from pdfa_spark.rules.thresholds import round_threshold
from pdfa_spark.rules.tuning import TUNING

TINY = 1e-12


class Candidate(NamedTuple):
    condition: Condition
    family: Family
    changed: int  # the class whose chance differs most surely
    evidence: float  # in nats, with the case as the unit
    cost: float  # in nats, for the number of conditions and classes that were tried

    @property
    def score(self) -> float:
        return self.evidence - self.cost


@dataclass(eq=False)
class Place:
    """The steps that follow one kind of event, each with the class of what then happened."""

    after: int  # the symbol of that event; END before a case's first
    steps: Steps
    rows: Array  # of the steps, in order
    classes: Array
    expected: Array  # for each step, the chance of each class
    labels: Array = field(
        default_factory=lambda: np.zeros(0, np.int32)
    )  # the symbols that the place is about
    tested: Sequence[int] = (1,)  # the classes that a rule may be about

    def best(self, families: Sequence[Family]) -> Candidate | None:
        """Find the condition whose evidence most exceeds its cost. None if none does."""
        best = None
        for found in sorted((self._best_of(family) for family in families), key=lambda each: -each.score):
            if found.score <= (best.score if best else 0):
                break
            cost = found.cost + np.log(len(families) * len(self.tested))
            found = found._replace(evidence=found.evidence / self._design_effect(found))
            if found.score > (best.score if best else 0):
                best, all_costs = found, cost
        return best and best._replace(cost=float(all_costs))

    def predictive_rules(self, families: Sequence[Family]) -> Iterator[tuple[Condition, Array]]:
        """Allow for each condition that should sharpen a prediction, and yield it with its ratios."""
        for _ in range(TUNING.most_rules):
            found = self.best(families)
            if found is None or found.score < TUNING.predictive_margin:
                return
            condition = self.refined(found)
            yield condition, self.allow_for(condition)

    def allow_for(self, condition: Condition) -> Array:
        """Correct the expected chances for a condition. Returns the ratio of each class on each side."""
        return self.fit(condition.sides(self.steps, self.rows))

    def fit(self, sides: Array) -> Array:
        """Scale the expected chances to the counts on each of the `sides`. Returns the ratios."""
        ratios = scale_to_counts(self.expected, self.classes, sides, NOT_KNOWN)
        return np.vstack([ratios, np.ones(ratios.shape[1])])

    def refined(self, found: Candidate, other: Condition | None = None) -> Condition:
        """Place each threshold of a condition exactly, at a round number near its posterior median.

        Its effect may differ between the steps with an `other` condition and the rest.
        """
        condition = found.condition
        if condition.value is not None:
            return condition
        numbers = self.steps.numbers(condition.feature)[self.rows]
        order = np.flatnonzero(condition.sides(self.steps, self.rows) != NOT_KNOWN)
        order = order[np.argsort(numbers[order], kind="stable")]
        numbers, hits = numbers[order], self.classes[order] == found.changed
        gaps = np.flatnonzero(np.append(numbers[1:] != numbers[:-1], True))  # the last row with each number
        terms = np.array([hits, self.expected[order, found.changed], np.ones(len(hits))])[:, None]
        if other:
            holds = other.sides(self.steps, self.rows[order]) == WITH
            terms = terms * [holds, ~holds]
        sums = np.cumsum(terms, axis=-1)[..., gaps]  # by term, stratum and threshold
        numbers, edges = numbers[gaps], np.asarray(found.family.labels)

        def up_to(threshold: float) -> Array:
            last = np.searchsorted(numbers, threshold, "right") - 1
            return np.asarray(sums[..., last, None] * (last >= 0))

        for end, opposite in ("low", "high"), ("high", "low"):
            if np.isfinite(threshold := getattr(condition, end)):
                at = int(np.searchsorted(edges, threshold))
                near = (numbers[:-1] >= edges[max(0, at - 2)]) & (numbers[:-1] <= edges[at : at + 3][-1])
                near &= numbers[:-1] < condition.high if end == "low" else numbers[:-1] > condition.low
                if not len(tried := np.flatnonzero(near)):
                    continue
                inside = np.abs(sums[..., tried] - up_to(getattr(condition, opposite)))
                evidence = _evidence(*inside, *(sums[..., -1:] - inside)).sum(axis=0)
                weights = np.cumsum(np.exp(evidence - evidence.max()))
                low, high = tried[np.searchsorted(weights, weights[-1] * np.array([0.25, 0.75]))]
                placed = round_threshold(condition.feature, numbers[low], numbers[high + 1])
                condition = condition._replace(**{end: placed})  # type: ignore[arg-type]
        return condition

    def _best_of(self, family: Family) -> Candidate:
        tested = np.asarray(self.tested)
        sides = [
            (observed[:, tested], expected[:, tested], observed.sum(axis=1, keepdims=True))
            for observed, expected in family.sums(self.classes, self.expected)
        ]
        evidence = _evidence(*sides[0], *sides[1]).round(6)  # so that rounding errors break no tie
        # Of two values that divide the steps alike, the one at which the class is commoner wins.
        scores = evidence - family.costs[:, None] + 1e-5 * (sides[0][0] > sides[0][1])
        number, changed = np.unravel_index(np.argmax(scores), evidence.shape)
        return Candidate(
            family.condition(int(number)),
            family,
            int(tested[changed]),
            float(evidence[number, changed]),
            float(family.costs[number]),
        )

    def _design_effect(self, found: Candidate) -> float:
        """How many times more the contrast varies than it would if the steps of a case were independent."""
        sides, chances = found.condition.sides(self.steps, self.rows), self.expected[:, found.changed]
        variances = np.bincount(sides, chances * (1 - chances), NOT_KNOWN + 1) + TINY
        share = variances[WITH] / (variances[WITH] + variances[WITHOUT])
        terms = np.array([-share, 1 - share, 0])[sides] * ((self.classes == found.changed) - chances)
        by_case = np.bincount(self.steps.owners[self.rows], terms)
        return max(1.0, float(np.sum(by_case**2) / (np.sum(terms**2) + TINY)))

    def sums(self, sides: Array) -> Array:
        """What was observed and what is expected of each class, on each of the `sides`."""
        return sums_by_bin(sides, NOT_KNOWN + 1, self.classes, self.expected)


def _evidence(
    hits: Array, expected: Array, steps: Array, other_hits: Array, other_expected: Array, other_steps: Array
) -> Array:
    """The log-likelihood ratio that observed over expected differs between two sets of steps: half of G."""
    misses = steps - hits, steps - expected, other_steps - other_hits, other_steps - other_expected
    return np.asarray(_deviance(hits, expected, other_hits, other_expected) + _deviance(*misses))


def _deviance(one: Array, expected: Array, other: Array, other_expected: Array) -> Array:
    def term(observed: Array, expected: Array) -> Array:
        return np.asarray(observed * np.log((observed + TINY) / np.maximum(expected, TINY)))

    together = term(one + other, expected + other_expected)
    return np.asarray(term(one, expected) + term(other, other_expected) - together)
