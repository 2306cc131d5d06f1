"""One place during the search, with all that has been allowed for there."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.hashing import arc_keys, numbered
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.rules.conditions import NOT_KNOWN, WITH, WITHOUT, Condition, Family
from pdfa_spark.rules.features import DATE, DATES
from pdfa_spark.rules.scaling import scale_to_counts, scaled
from pdfa_spark.rules.search import TINY, Candidate, Place


@dataclass
class Finding:
    """A rule, before it is counted in the whole log."""

    after: int
    labels: Array  # as in its `Place`
    condition: Condition
    changed: int  # the class that it is about
    log_p: float
    # The share of that class with the condition: as observed, and as it would be if that made no difference.
    shares: tuple[float, float] = (np.nan, np.nan)
    gives_away: bool = False

    @property
    def symbol(self) -> int:
        """The next event that a rule on a branch or a wait is about."""
        return int(self.labels[self.changed if len(self.labels) > 1 else 0])

    @property
    def features(self) -> list[str]:
        return [each.feature for each in (self.condition, self.condition.given) if each]


class _Parent(NamedTuple):
    """A rule within which a second condition is sought."""

    finding: Finding
    candidate: Candidate
    expected: Array  # as it was before the rule
    position: int  # among the conditions of its site


class Site:
    """A place, with the conditions that are still tried there and those that have been allowed for."""

    def __init__(self, place: Place, families: list[Family]) -> None:
        self.place, self._families = place, families
        self._spans: Array | None = None  # of the date, for each step; set once the periods are found
        self._allowed: list[tuple[Condition, Array]] = []  # each with its sides
        self._parents: list[_Parent] = []
        self._best: list[Candidate | None] = []  # empty until it is worked out

    def best(self) -> Candidate | None:
        self._best = self._best or [self.place.best(self._families)]
        return self._best[0]

    def leave_the_date(self, families: list[Family]) -> None:
        """Turn to other `families`. From now on, only steps of about the same date are compared."""
        dates = self.place.steps.numbers(DATE)[self.place.rows]
        count = min(TUNING.date_spans, len(dates) // TUNING.steps_in_span)
        spans = np.searchsorted(np.sort(dates)[np.arange(1, count) * len(dates) // max(1, count)], dates)
        for condition, sides in self._allowed:
            if condition.feature in DATES:
                spans = numbered(spans * (NOT_KNOWN + 1) + sides)[1]
        self._allowed = [each for each in self._allowed if each[0].feature not in DATES]
        self._spans, self._families = spans, families
        self._settle()

    def forget(self, feature: str) -> None:
        self._families, self._best = [each for each in self._families if each.feature != feature], []

    def oriented(self, found: Candidate) -> Candidate:
        """Turn a threshold so that it holds on the unusual side, or from a date on."""
        condition = found.condition
        if condition.feature in DATES:
            is_turned = np.isfinite(condition.high)
        else:  # class 0 is the usual one: the commonest event, or a quick step
            is_turned = (self._gains(condition)[found.changed] > 0) == (found.changed == 0)
        if is_turned and condition.has_one_threshold:
            condition = condition.other_side()
        if len(labels := self.place.labels) > 1:  # of several next events, name the one that gains most
            found = found._replace(changed=int(self._gains(condition)[: len(labels)].argmax()))
        return found._replace(condition=condition)

    def _gains(self, condition: Condition) -> Array:
        """For each class, by how many standard errors it exceeds what is expected where a condition holds."""
        observed, expected = self.place.sums(self._sides(condition))[:, :NOT_KNOWN]
        expected = expected * (observed.sum(axis=0) + TINY) / (expected.sum(axis=0) + TINY)
        return np.asarray((observed[WITH] - expected[WITH]) / np.sqrt(observed[WITH] + expected[WITH] + 1))

    def is_given_away(self, found: Candidate) -> bool:
        """Whether the feature of a condition all but settles the class."""
        classes, sides = self.place.classes, self._sides(found.condition)
        groups = found.family.bins * (NOT_KNOWN + 1) + sides
        whole, left = (_entropy(classes, each) for each in (np.zeros_like(groups), groups))
        return left <= (1 - TUNING.giveaway_share) * whole

    def is_certain_with(self, condition: Condition) -> bool:
        """Whether a condition makes the rarer result of a case all but certain, if only for a few cases."""
        place = self.place
        if place.expected.shape[1] != 2:
            return False
        rarer = np.bincount(place.classes, minlength=2).argmin()
        return bool(np.mean(place.classes[self._sides(condition) == WITH] == rarer) >= TUNING.certain_share)

    def has_allowed_for(self, condition: Condition) -> bool:
        """Whether about the same steps have been set apart before. What is left of that is no new rule."""
        sides = self._sides(condition)
        return any(
            _are_alike(sides == WITH, each == one) and _are_alike(sides == WITHOUT, each == other)
            for _, each in self._allowed
            for one, other in ((WITH, WITHOUT), (WITHOUT, WITH))
        )

    def only_cancels(self, finding: Finding) -> bool:
        """Whether a second condition merely undoes its own rule there, as when either of two is enough."""
        if not finding.condition.given:
            return False
        (share, expected), sides = finding.shares, self._sides(finding.condition)
        without = np.mean(self.place.classes[sides == WITHOUT] == finding.changed)
        return bool((share - without) * (share - expected) < TUNING.plain_share * (share - expected) ** 2)

    def agrees_with(self, other: "Site", condition: Condition) -> bool:
        """Whether a condition holds for the same cases at both sites. A value may change on the way."""
        steps = self.place.steps
        sides = np.full((2, len(steps.batch)), NOT_KNOWN)
        for own, site in zip(sides, (self, other), strict=True):
            own[steps.owners[site.place.rows]] = site._sides(condition)
        holds = sides[:, (sides != NOT_KNOWN).all(axis=0)] == WITH
        return _are_alike(holds[0], holds[1])

    def add(self, finding: Finding, found: Candidate) -> None:
        """Allow for a rule of this site, and note its shares in `finding`."""
        place = self.place
        for parent in self._parents:
            if parent.finding.condition == finding.condition.given:
                self._place_again(parent, finding)
        before = _Parent(finding, found, place.expected.copy(), len(self._allowed))
        ratios, holds = self.allow_for(finding.condition), self._sides(finding.condition) == WITH
        if_not = scaled(place.expected[holds], ratios[WITHOUT] / ratios[WITH])[:, finding.changed].mean()
        finding.shares = float(np.mean(place.classes[holds] == finding.changed)), float(if_not)
        if self._spans is not None and not found.condition.given and len(self._parents) < TUNING.most_pairs:
            self._parents.append(before)
            self._families += [
                family.within(finding.condition, holds)
                for family in self._families
                if not family.given and family.feature != finding.condition.feature
            ]

    def allow_for(self, condition: Condition) -> Array:
        """Fit the expected chances to a condition. Returns its ratio for each side and class."""
        self._allowed.append((condition, self._sides(condition)))
        return self._settle()

    def _place_again(self, parent: _Parent, child: Finding) -> None:
        """Place the threshold of a rule anew, now that its effect is known to depend on a second one."""
        old, place = parent.finding.condition, replace(self.place, expected=parent.expected)
        new = place.refined(parent.candidate._replace(condition=old), child.condition._replace(given=None))
        if new != old:
            parent.finding.condition, child.condition = new, child.condition._replace(given=new)
            self.place.expected[:], self._allowed[parent.position] = parent.expected, (new, self._sides(new))
            self._families = [each for each in self._families if each.given != old]

    def _settle(self) -> Array:
        """Fit each condition and the date in turn. Returns the product of the last condition's ratios."""
        place, self._best = self.place, []
        ratios = np.ones((NOT_KNOWN + 1, place.expected.shape[1]))
        if self._spans is None:
            return place.fit(self._allowed[-1][1])
        for _ in range(TUNING.backfitting_rounds):
            for _, sides in self._allowed[-1:]:
                ratios *= place.fit(sides)
            for _, sides in self._allowed[:-1]:
                place.fit(sides)
            scale_to_counts(place.expected, place.classes, self._spans, self._spans.max(initial=0) + 1)
        return ratios

    def _sides(self, condition: Condition) -> Array:
        return condition.sides(self.place.steps, self.place.rows)


def depth(place: Place) -> float:
    """How many events come before the steps of a place, on average."""
    steps = place.steps
    return float(np.mean(place.rows - steps.firsts[steps.owners[place.rows]]))


def _are_alike(one: Array, other: Array) -> bool:
    return bool(np.sum(one & other) >= TUNING.same_share * np.sum(one | other))


def _entropy(classes: Array, groups: Array) -> float:
    """The entropy of the classes that is left once the group is known, summed over the steps."""
    cells, sizes = (np.bincount(numbered(each)[1]) for each in (arc_keys(groups, classes), groups))
    return float(sizes @ np.log(sizes) - cells @ np.log(cells))
