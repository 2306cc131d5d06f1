"""The summary of a scored log, with the verdict on the whole run."""

from typing import Any

from pdfa_spark.detectors.judge import Judge
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.run_verdict import NewEvents, judge_run
from pdfa_spark.scoring.tally import Tally


def summarize(model: Model, judge: Judge, tally: Tally, is_training_log: bool) -> dict[str, Any]:
    """The counts of a run, its verdict and the time lost: all that `score` prints after the rows."""
    alarms = tally.reasons.total()
    verdict = judge_run(alarms, tally.new_events, judge.rate, NewEvents.usual(judge.held_out), tally.trials)
    return {
        "excess": verdict.excess,
        "is_doubtful": verdict.is_doubtful(alarms),
        "traces": tally.traces,
        "anomalies": alarms,
        "reasons": tally.ranked_reasons(),
        "began_earlier": tally.began_earlier,
        "open": tally.open,
        "allows_for_open_cases": judge.running or judge.time is not None,
        "false_alarm_rate": judge.rate,
        "asked_rate": judge.asked_rate,
        **verdict._asdict(),
        "left_out_of_training": model.summary.get("deviant_share"),
        "is_training_log": is_training_log,
        **tally.time_lost.ranked(),
    }
