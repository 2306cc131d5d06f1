"""The summary of a scored log: its verdict, and what to beware of."""

from collections.abc import Callable, Iterator, Sequence

from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.spans.usual import UsualSpans
from pdfa_spark.detectors.tuning import TUNING as DETECTORS_TUNING
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.reading import TURNED_OFF
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.edges import places_edges
from pdfa_spark.scoring.run_verdict import NewEvents, UsualSlips, judge_run
from pdfa_spark.scoring.summary import ScoreSummary, Summary
from pdfa_spark.scoring.tally import Tally
from pdfa_spark.traces.identity import Digests

_SMALL_MODEL = (
    "That is far above the average, but the training log is too small to rule out chance. Read the "
    "causes, and learn from more cases."
)
_SUSPECT = "Few traces stand out singly, but taken together the spans of {} are clearly worse than usual."
_NO_TIMES = (
    "The model judges waits, but this input has no real times, so none was judged. Name their "
    "column with --time, or give --time none."
)
_FEW_TREES = (
    f"The model has under {DETECTORS_TUNING.fewest_cases} traces of spans, so no own time, error or call was "
    "judged. Learn from more."
)


def score_summary(
    tally: Tally,
    model: Model,
    judge: Judge,
    log: Log,
    is_learned: Callable[[Digests], bool],
    doubts: Sequence[str] = (),
) -> ScoreSummary:
    """Summarise a scored log.

    `is_learned` tells whether the model learned from a log with some digests. `doubts` are the caller's
    reasons not to call the run normal.
    """
    slips = usual_slips(model)
    usual = NewEvents.usual(judge.held_out)
    run = judge_run(tally.reasons.total(), tally.trials, tally.new_events, judge.rate, usual, slips)
    found = Summary.of(tally, run.excess_new_events or run.is_doubtful)
    excess_loss = any(each.get("is_severe") for each in found.slow_services)
    is_abnormal, is_doubtful = run.excess or excess_loss, run.is_doubtful and not excess_loss
    doubts = [*doubts, *[_SMALL_MODEL] * is_doubtful, *[_NO_TIMES] * _lacks_times(model, log)]
    doubts += [_FEW_TREES] * _has_few_trees(model) + found.pop("doubts", [])
    if not (is_abnormal or is_doubtful):
        clear = [each.service for each in found.slow_services if each.is_clear]
        found.slow_services = found.slow_services if clear else []
        doubts += map(_SUSPECT.format, clear[:1])
    summary = ScoreSummary(verdict="abnormal" if is_abnormal else "unsure" if doubts else "normal")
    summary.update(
        found,
        doubts=doubts,
        excess_alarms=run.excess_alarms,
        excess_new_events=run.excess_new_events,
        excess_loss=excess_loss,
        expected_alarms=run.expected_alarms,
        false_alarm_rate=judge.rate,
        new_event_share=run.new_event_share,
        usual_new_event_share=run.usual_new_event_share,
        usual_slip_share=slips.share,
        is_training_log=is_learned(tally.digests),
    )
    summary.warnings = [*doubts, *summary.warnings, *_caveats(summary, model, judge)]
    return summary


def usual_slips(model: Model) -> UsualSlips:
    """A model of release 0.2.0 knows only the share that was left out of all its inputs."""
    return UsualSlips(**model.summary.get("usual_slips", {"share": model.summary.get("deviant_share", 0.0)}))


def _lacks_times(model: Model, log: Log) -> bool:
    """Whether a table of events has lost the times that the model needs. Lists of traces never have any."""
    is_event_table = bool(log.reading.event or log.reading.message) and not log.reading.trace
    is_unasked = is_event_table and log.reading.time != TURNED_OFF
    return bool(model.summary.get("judges_time")) and is_unasked and not log.is_timed


def _has_few_trees(model: Model) -> bool:
    """Whether a model kept the times of its spans, but of too few traces to learn what is usual."""
    return bool(model.reading.spans and not model.part(UsualSpans) and model.part(KeptCases))


def _caveats(summary: ScoreSummary, model: Model, judge: Judge) -> Iterator[str]:
    if judge.asked_rate and judge.rate > judge.asked_rate:
        yield (
            f"The model was calibrated on too few traces to resolve a rate of {judge.asked_rate:.2g}, so "
            f"{judge.rate:.2g} is used. Learn from more cases."
        )
    if summary.is_training_log and "deviant_share" not in model.summary:
        yield (
            "This is the log that the model learned from, so its faults count as normal. To find them, run "
            "`pdfa-spark audit` on it."
        )
    if "stopped early" in summary.reasons and not (judge.running or places_edges(model)):
        yield "If the log was cut while cases were open, add --running."
