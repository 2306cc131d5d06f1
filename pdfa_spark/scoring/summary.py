"""The summary of a judged log: all that `score` and `audit` print after the rows, as a typed result."""

from collections.abc import Callable
from typing import Any

from pdfa_spark.core.results import Result
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.edges import places_edges
from pdfa_spark.scoring.run_verdict import NewEvents, judge_run
from pdfa_spark.scoring.tally import Tally
from pdfa_spark.traces.identity import Digests


class Summary(Result):
    """What every judged log has."""

    traces: int
    anomalies: int  # with a state, those that are flagged for the first time
    reasons: dict[str, int]  # of the anomalies, commonest first
    began_earlier: int
    open: int
    slow_services: list[dict[str, Any]]  # worst first
    time_lost: list[dict[str, Any]]  # by step

    @staticmethod
    def of(tally: Tally) -> "Summary":
        summary = Summary(
            traces=tally.traces,
            anomalies=tally.reasons.total(),
            reasons=tally.ranked_reasons(),
            began_earlier=tally.began_earlier,
            open=tally.open,
            slow_services=[],
            time_lost=[],
        )
        for sums in tally.of_detectors.values():
            summary.update(sums.facts())
        return summary


class ScoreSummary(Summary):
    """That of a log which a model has scored, with the verdict on the whole run."""

    excess: bool  # whether the run is abnormal, by its alarms or by its new events
    excess_alarms: bool
    excess_new_events: bool
    is_doubtful: bool  # whether it passes only because the training log was small
    expected_alarms: float
    false_alarm_rate: float
    asked_rate: float | None
    new_event_share: float
    usual_new_event_share: float
    allows_for_open_cases: bool
    left_out_of_training: float | None  # the share that `learn --clean` left out
    is_training_log: bool
    state: dict[str, Any]  # only with a state


class AuditSummary(Summary):
    """That of a log which was judged by its own model."""

    causes: list[dict[str, Any]]  # the commonest
    distinct_causes: int
    too_short: bool  # whether the input is too short for order and waits to be judged
    skipped_rows: int
    judges_time: bool
    attributes: dict[str, Any]  # only with attributes


def with_verdict(
    tally: Tally, model: Model, judge: Judge, is_learned: Callable[[Digests], bool]
) -> ScoreSummary:
    """Summarise a scored log. `is_learned` tells whether the model learned from a log with some digests."""
    summary = Summary.of(tally)
    usual = NewEvents.usual(judge.held_out)
    verdict = judge_run(summary.anomalies, tally.new_events, judge.rate, usual, tally.trials)
    return ScoreSummary(
        summary | verdict._asdict(),
        excess=verdict.excess,
        is_doubtful=verdict.is_doubtful(summary.anomalies),
        false_alarm_rate=judge.rate,
        asked_rate=judge.asked_rate,
        allows_for_open_cases=judge.running or places_edges(model),
        left_out_of_training=model.summary.get("deviant_share"),
        is_training_log=is_learned(tally.digests),
    )
