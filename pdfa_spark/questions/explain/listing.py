"""The search for the rules that are listed: the date first, and then one condition at a time.

Each is allowed for once it is found, so that the next must explain what the earlier ones did not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from pdfa_spark.learning.segments import Segments
from pdfa_spark.questions.comparing.pooled import learn_pooled
from pdfa_spark.questions.explain.columns import Columns
from pdfa_spark.questions.explain.questions import Branches, Course, Question, Waits
from pdfa_spark.questions.explain.site import Finding, Site, depth
from pdfa_spark.questions.explain.tally import count_rules, differ_enough
from pdfa_spark.questions.explain.targets import Target
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.rules.conditions import families_of
from pdfa_spark.rules.features import CLOCK, DATES, DURATIONS, Feature, Steps
from pdfa_spark.rules.search import Place
from pdfa_spark.rules.tuning import TUNING as RULES

Listed = list[tuple[Question, Finding]]


def find_rules(
    course: Course, target: Target | None, columns: Columns, with_clock: bool
) -> tuple[Listed, Listed]:
    """Find the periods and the rules of a sample, strongest first. `with_clock` tries times too."""
    steps, is_timed = course.steps, course.steps.batch.times is not None
    if not len(steps):
        return [], []
    automaton = learn_pooled([Segments.whole(replace(steps.batch, attributes={}))], course.alphabet)
    questions = [target] if target else [Branches(), *[Waits()] * is_timed]
    places = [(question, list(question.places(course, automaton))) for question in questions]
    tests, prefers_late = sum(len(own) for _, own in places), bool(target and target.is_decided_by_a_step)
    features = cache(steps.feature)
    periods: Listed = []
    rules: Listed = []
    for question, own in places:
        dates, others = (
            {name: features(name) for name in names}
            for names in _stages(question, steps, columns, with_clock)
        )
        search = Search(dates, others, columns.fixed, max(1, tests), prefers_late)
        for together in [own] if target else [[place] for place in own]:
            for listed, findings in zip((periods, rules), search.run(together), strict=True):
                listed += [(question, finding) for finding in findings]

    def rank(entry: tuple[Question, Finding]) -> tuple[bool, float]:
        """What gives an event away comes last, since that event seldom has so simple a rule."""
        return entry[1].gives_away and prefers_late, entry[1].log_p

    return sorted(_that_matter(course, periods), key=rank), sorted(_that_matter(course, rules), key=rank)


def _stages(
    question: Question, steps: Steps, columns: Columns, with_clock: bool
) -> tuple[list[str], list[str]]:
    """Name the features that count as the date, and then the others."""
    dates, clock = (list(names * steps.is_dated) for names in (DATES, CLOCK))
    if question.is_of_time:  # that work waits over nights and weekends is the calendar's doing
        dates, clock = dates + clock, []
    # Of a wait, a long case or a flagged one, the times so far are a part and no explanation.
    durations = DURATIONS * (question.is_decided_by_a_step and steps.batch.times is not None)
    return dates, [*columns.used, *[*clock, *durations] * with_clock]


def _that_matter(course: Course, listed: Listed) -> Listed:
    """Drop the rules on times that are sure, but too slight to notice."""
    timed = [entry for entry in listed if entry[0].is_of_time]
    tally = count_rules(course, None, timed)
    sides = (tally.of_rule(number) for number in range(len(timed)))
    large = [entry for entry, own in zip(timed, sides, strict=True) if differ_enough(*own)]
    return [entry for entry in listed if not entry[0].is_of_time] + large


class Search(NamedTuple):
    """What the searches of one question share."""

    dates: Mapping[str, Feature]
    features: Mapping[str, Feature]
    fixed: Sequence[str]  # the columns that can give a result away
    places: int  # of all questions, which share the false-alarm rate
    prefers_late: bool  # among places that are equally good

    def run(self, places: Sequence[Place]) -> tuple[list[Finding], list[Finding]]:
        """Find the periods and the rules of one place, or of several that are about the same result."""
        # Unless a step decides the result, later steps are late because of it. Only the first is dated.
        first = min(places, key=depth, default=None)
        dated = [self.dates if self.prefers_late or place is first else {} for place in places]
        sites = [Site(place, families_of(own, place.rows)) for place, own in zip(places, dated, strict=True)]
        bar = np.log(2 * self.places / TUNING.false_alarm_rate)
        periods = self._greedily(sites, least_score=0.0)  # even a doubtful one is allowed for
        for site in sites:
            site.leave_the_date(families_of(self.features, site.place.rows))
        rules = self._greedily(sites, bar)
        return [each for each in periods if each.log_p <= np.log(TUNING.false_alarm_rate)], rules

    def _greedily(self, sites: Sequence[Site], least_score: float) -> list[Finding]:
        findings: list[Finding] = []
        for _ in range(RULES.most_rules):
            site = self._best_site(sites, least_score)
            if site is None or (found := site.best()) is None:
                break
            found = site.oriented(found._replace(condition=site.place.refined(found)))
            log_p = float(np.log(2 * self.places) - found.score)
            finding = Finding(site.place.after, site.place.labels, found.condition, found.changed, log_p)
            is_fixed = found.condition.feature in self.fixed and not found.condition.given
            if is_fixed and site.is_given_away(found):
                # It may be a trace of the result. Were it allowed for, nothing would be left to explain.
                findings.append(replace(finding, gives_away=True))
                for each in sites:
                    each.forget(found.condition.feature)
                continue
            finding.gives_away = is_fixed and site.is_certain_with(found.condition)
            is_new = not site.has_allowed_for(found.condition)
            site.add(finding, found)
            findings += [finding] * (is_new and not site.only_cancels(finding))
            for other in sites:
                if other is not site and other.agrees_with(site, finding.condition):
                    other.allow_for(finding.condition)
        return findings

    def _best_site(self, sites: Sequence[Site], least_score: float) -> Site | None:
        """The site with the strongest condition or, of those that tie on its feature, the preferred one."""
        found = [(best, site) for site in sites if (best := site.best()) and best.score > least_score]
        if not found:
            return None
        top = max((best for best, _ in found), key=lambda best: best.score)
        tied = [
            site
            for best, site in found
            if best.condition.feature == top.condition.feature and best.score >= top.score - TUNING.tie
        ]
        return (max if self.prefers_late else min)(tied, key=lambda site: depth(site.place))
