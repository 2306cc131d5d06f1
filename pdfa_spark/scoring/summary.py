"""The summary of a judged log, as typed results. The text, the JSON and the report are views of these."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from pdfa_spark.core.results import Result
from pdfa_spark.detectors.causes import NEW_EVENT, cause_id
from pdfa_spark.detectors.slow_services import SlowService
from pdfa_spark.scoring.causes import CaseCounts
from pdfa_spark.scoring.tally import Tally
from pdfa_spark.scoring.tuning import TUNING

S = TypeVar("S", bound="Summary")


class Cause(Result):
    """A fault that some cases share."""

    id: str  # the same in every run
    text: str
    cases: int
    examples: list[str]  # ids of cases
    accepted: bool


class NewEvent(Result):
    """A kind of event that the model never saw."""

    event: str
    cases: int
    accepted: bool


class Summary(Result):
    """What every judged log has."""

    traces: int
    anomalies: int  # but for accepted ones; with a state, those that are flagged for the first time
    accepted_anomalies: int  # flagged for accepted causes alone
    reasons: dict[str, int]  # of the anomalies, commonest first
    causes: list[Cause]  # largest first
    unlisted_causes: int
    new_events: list[NewEvent]  # largest first
    warnings: list[str]
    began_earlier: int
    open: int
    slow_services: list[SlowService]  # worst first
    time_lost: list[dict[str, Any]]  # by step

    @staticmethod
    def of(tally: Tally, has_excess_new_events: bool = False) -> "Summary":
        """New events that flag no case are causes only if the run `has_excess_new_events`."""
        counting = _with_new_events(tally.causes, tally.new_kinds, has_excess_new_events)
        accepted = _with_new_events(tally.accepted_causes, tally.accepted_kinds, True)
        causes = [*_causes(counting, False)[: TUNING.listed_causes], *_causes(accepted, True)]
        new_events = [
            NewEvent(event=name, cases=kinds.cases[name], accepted=kinds is tally.accepted_kinds)
            for kinds in (tally.new_kinds, tally.accepted_kinds)
            for name in kinds.ranked()[: TUNING.listed_causes]
        ]
        summary = Summary(
            traces=tally.traces,
            anomalies=tally.reasons.total(),
            accepted_anomalies=tally.accepted_anomalies,
            reasons=tally.ranked_reasons(),
            causes=sorted(causes, key=lambda each: -each.cases),
            unlisted_causes=max(0, len(counting.cases) - TUNING.listed_causes),
            new_events=sorted(new_events, key=lambda each: -each.cases),
            warnings=[],
            began_earlier=tally.began_earlier,
            open=tally.open,
            slow_services=[],
            time_lost=[],
        )
        for sums in tally.of_detectors.values():
            facts = sums.facts()
            summary.update(facts, warnings=[*summary.warnings, *facts.get("warnings", ())])
        return summary

    def with_warnings(self: S, logged: Sequence[str]) -> S:
        """A copy that also has the warnings that were `logged` during its run."""
        return type(self)(self, warnings=[*self.warnings, *logged])


class ScoreSummary(Summary):
    """That of a log which a model has scored, with the verdict on the whole run."""

    verdict: Literal["normal", "abnormal", "unsure"]
    doubts: list[str]  # why it is unsure; they are among the warnings too
    excess_alarms: bool
    excess_new_events: bool
    excess_loss: bool  # whether one of the `slow_services` is severe
    expected_alarms: float
    false_alarm_rate: float
    new_event_share: float  # of all events
    usual_new_event_share: float
    usual_slip_share: float  # of the cases, which `learn --clean` left out
    is_training_log: bool
    state: dict[str, Any] | None  # only with a state


class AuditSummary(Summary):
    """That of a log which was judged by its own model."""

    too_short: bool  # whether the input is too short for order and waits to be judged
    skipped_rows: int
    judges_time: bool
    attributes: dict[str, Any] | None  # only with attributes


def _with_new_events(causes: CaseCounts, kinds: CaseCounts, are_all_causes: bool) -> CaseCounts:
    """Count the cause of each new event in all the cases that have the event, flagged for it or not."""
    result = CaseCounts(causes.cases.copy(), dict(causes.examples))
    for name, cases in kinds.cases.items():
        text = f"{NEW_EVENT} {name}"
        if (are_all_causes or text in causes.cases) and cases > causes.cases[text]:
            result.cases[text], result.examples[text] = cases, kinds.examples[name]
    return result


def _causes(counts: CaseCounts, accepted: bool) -> list[Cause]:
    return [
        Cause(
            id=cause_id(text),
            text=text,
            cases=counts.cases[text],
            examples=counts.examples[text],
            accepted=accepted,
        )
        for text in counts.ranked()
    ]
