"""From a log to a model: the pipeline, with a record of what it read."""

from collections.abc import Sequence
from dataclasses import replace

from pdfa_spark.censoring.finding import LONGER_TIME
from pdfa_spark.core.errors import InputError
from pdfa_spark.detectors.order.slips import measure_dirt
from pdfa_spark.detectors.registry import detector_facts
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.parts import Part
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.run_verdict import UsualSlips
from pdfa_spark.scoring.score_summary import usual_slips
from pdfa_spark.training.cleaning import cleaned
from pdfa_spark.training.data import TrainingData, read_training_data
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.sensitivity import sensitivity
from pdfa_spark.training.tuning import TUNING


def train(log: Log, pipeline: Pipeline, records: Sequence[Part] = ()) -> Model:
    """Learn the model of a log, and add `records` to it. An update that learns no case changes nothing."""
    earlier = pipeline.earlier
    data = read_training_data(log, pipeline.learner.budget, earlier, pipeline.untimed)
    if earlier is None:
        check_first_input(data)
    else:
        data.warn_if_little_is_learned("To follow cases from run to run, add --state.")
    return earlier if earlier and data.corpus is None else fit(data, pipeline, log, records)


def check_first_input(data: TrainingData) -> None:
    """Refuse a first model that would rest on next to none of its input, and warn if it rests on little."""
    if reason := data.why_too_short():
        if data.survey and data.survey.is_end_too_early:
            raise InputError(
                "Most of the input's events are later than --now. Give the time at which it ends."
            )
        raise InputError(f"{reason} {LONGER_TIME}")
    data.warn_if_little_is_learned()


def fit(data: TrainingData, pipeline: Pipeline, log: Log, records: Sequence[Part]) -> Model:
    """Fit a model to `data`, which came from `log`. It keeps that one's reading, and `records`."""
    read, earlier = data.intake.traces, pipeline.earlier
    slips = usual_slips(earlier) if earlier else UsualSlips()
    if pipeline.clean:
        data, left_out = cleaned(data, pipeline, log)
        slips = slips if earlier else left_out  # an incident must not raise what is usual
    corpus, intake = data.corpus, data.intake
    if corpus is None:
        if earlier is None:
            raise InputError("Every case looks deviant, so --clean leaves nothing to learn. Leave it off.")
        # The ledger stays as it was, so the same input can still be learned with --no-clean.
        return replace(earlier, summary=earlier.summary | {"deviant_cases": read})
    model = pipeline.run(data)
    model = replace(model, summary=model.summary | _slip_facts(model, pipeline, read, intake.traces))
    summary = model.summary | sensitivity(model) | detector_facts(model)
    summary["traces"] += intake.traces - corpus.traces
    summary["events"] += intake.events - corpus.census.events
    summary |= {"began_earlier": intake.began_earlier, "open": intake.open}
    if slips.share or "deviant_share" in summary:
        summary["usual_slips"] = slips._asdict()
    return replace(model, summary=summary, reading=log.reading, parts=model.parts.adding(*records))


def _slip_facts(model: Model, pipeline: Pipeline, read: int, kept: int) -> dict[str, float]:
    """For the summary: the cases that `--clean` left out, or else the share that look like slips."""
    earlier = pipeline.earlier.summary if pipeline.earlier else {}
    facts: dict[str, float] = {}
    if pipeline.clean:
        facts["deviant_cases"] = read - kept
    elif pipeline.learner.cross_validates and (kept_traces := model.part(KeptTraces)):
        # The paper's method is hardly smoothed, so its odds would mislead.
        facts["slip_share"] = measure_dirt(
            model.automaton, kept_traces.sample(TUNING.slip_events), TUNING.slip_events
        ).of_cases
    if pipeline.clean or "deviant_share" in earlier:
        old_share = earlier.get("deviant_share", 0.0)
        old_read = pipeline.decay * earlier.get("traces", 0) / (1 - old_share)
        facts["deviant_share"] = (old_share * old_read + read - kept) / (old_read + read)
    return facts
