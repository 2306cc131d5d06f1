"""Rules as typed results, and as sentences."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import pyarrow as pa

from pdfa_spark.core.wording import duration, percent
from pdfa_spark.inputs.secrets import without_secrets
from pdfa_spark.questions.explain.questions import Question
from pdfa_spark.questions.explain.results import Rule
from pdfa_spark.questions.explain.site import Finding
from pdfa_spark.questions.explain.tally import Histogram
from pdfa_spark.questions.explain.targets import Target
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.rules.conditions import Condition
from pdfa_spark.rules.features import DATE, DATES, DURATIONS, ELAPSED, HOUR, LAST_WAIT, START_DATE, WEEKDAY
from pdfa_spark.rules.thresholds import INSTANT
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.attributes import MISSING

MASK = "<*>"
_LONGEST = 80  # characters of a value in a sentence
_SUBJECTS = {ELAPSED: "the time so far", LAST_WAIT: "the last wait", HOUR: "the hour", WEEKDAY: "the day"}


@dataclass(frozen=True)
class Wording:
    alphabet: Alphabet
    zone: str | None
    unmasked: frozenset[str] | None  # the columns that the user named, or None with --keep-secrets

    def rule(self, question: Question, finding: Finding, sides: tuple[Histogram, Histogram]) -> Rule:
        condition, (inside, outside) = self._masked(finding.condition), sides
        is_of_time, is_of_step = question.is_of_time, not isinstance(question, Target)
        rule = Rule(
            text="",
            attribute=condition.feature,
            condition=self._test(condition),
            value=condition.value,
            low=_bound(condition.feature, condition.low),
            high=_bound(condition.feature, condition.high),
            given=condition.given and f"{condition.given.feature} {self._test(condition.given)}",
            after=self._event(finding.after),
            changes=question.changes,
            event=self._event(finding.symbol) if is_of_step else None,
            share_with=None if is_of_time else inside.mean,
            share_without=None if is_of_time else outside.mean,
            share_expected=None if is_of_time else _expected(inside.mean, finding),
            wait_with=inside.median if is_of_time else None,
            wait_without=outside.median if is_of_time else None,
            mean_wait_with=inside.mean if is_of_time else None,
            mean_wait_without=outside.mean if is_of_time else None,
            cases=inside.cases,
            cases_without=outside.cases,
            p_value=math.exp(finding.log_p),
            gives_away=finding.gives_away,
        )
        place = "at the start" if rule.after is None else f"after {_shown(rule.after)}"
        subject = question.name if isinstance(question, Target) else _shown(rule.event or "the end")
        subject = {"wait": f"the wait for {subject}", "duration": "it"}.get(rule.changes, subject)
        rule.text = f"{place}, {self._clause(condition)}: {subject} {_figures(rule)}"
        return rule

    def _event(self, symbol: int) -> str | None:
        return None if symbol == END else str(self.alphabet.names[symbol].as_py())

    def _masked(self, condition: Condition) -> Condition:
        """A column that nobody asked for may hold addresses, or secrets that only its name betrays."""
        feature, value = condition.feature, condition.value
        if value and self.unmasked is not None and feature not in self.unmasked:
            label = f"{feature}="
            masked = without_secrets(pa.array([label + value]))[0].as_py()
            value = masked.removeprefix(label) if masked.startswith(label) else MASK
        return condition._replace(value=value, given=condition.given and self._masked(condition.given))

    def _test(self, condition: Condition, for_people: bool = False) -> str:
        """A condition without the name of its feature."""
        feature, value, low, high, _ = condition
        if value is not None:
            if feature == WEEKDAY:
                return f"is {value}"
            return "is empty" if value == MISSING else f"= {_shown(value) if for_people else value}"
        if feature == HOUR:
            first, last = math.floor(max(low, -1)) + 1, math.floor(min(high, 23))
            return f"is from {first}:00 to {last}:59 {self.zone or 'UTC'}"
        signs = ("from", "before") if feature in DATES else (">", "<=")
        tests = [
            (sign, bound) for sign, bound in zip(signs, (low, high), strict=True) if math.isfinite(bound)
        ]
        return " and ".join(f"{sign} {_amount(feature, bound, for_people)}" for sign, bound in tests)

    def _clause(self, condition: Condition) -> str:
        if condition.feature in DATES:
            period = self._test(condition).replace(" and before", " until")
            return period if condition.feature == DATE else f"in cases that began {period}"
        both = (each for each in (condition.given, condition) if each)
        tests = (
            f"{_SUBJECTS.get(each.feature) or _shown(each.feature)} {self._test(each, True)}" for each in both
        )
        return "when " + " and ".join(tests)


def _figures(rule: Rule) -> str:
    if rule.share_with is None:
        medians, means = (
            (rule.wait_with or 0, rule.wait_without or 0),
            (rule.mean_wait_with, rule.mean_wait_without),
        )
        if max(medians) > TUNING.least_factor * min(medians):
            return "usually takes {} against {}".format(*map(duration, medians))
        return "takes {} on average against {}".format(*(duration(each or 0) for each in means))
    share, without, expected = rule.share_with, rule.share_without or 0.0, rule.share_expected
    text = f"{percent(share)} against {percent(without)}"
    if expected is not None and abs(expected - without) > TUNING.told_shift * abs(share - without):
        return f"{text}, or {percent(expected)} in like cases"
    return text


def _expected(share: float | None, finding: Finding) -> float | None:
    """The share that the steps with a condition would have without it. The sample tells only the odds."""
    if share is None or finding.gives_away:
        return None
    observed, expected = finding.shares
    if share in (0, 1) or observed in (0, 1):
        return expected
    odds = share / (1 - share) * (1 - observed) / observed * expected
    return odds / (odds + 1 - expected)


def _bound(feature: str, bound: float) -> float | None:
    return (bound + INSTANT if feature in DATES else bound) if math.isfinite(bound) else None


def _amount(feature: str, number: float, for_people: bool) -> str:
    if feature in (DATE, START_DATE):
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(number))
        return f"{moment.isoformat(' ')} UTC".removesuffix(" 00:00:00 UTC")
    if feature in DURATIONS:
        return duration(number)
    return f"{number + 0.0:{',' * for_people}.15g}"


def _shown(text: str) -> str:
    """Text from a log, short and on one line."""
    text = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
    return text if text.isprintable() else repr(text)
