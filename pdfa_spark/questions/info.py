"""A model's size, and how it was learned."""

from typing import Any, TypedDict

from pdfa_spark.core.results import Result
from pdfa_spark.detectors.counts.choice import CountsChoice
from pdfa_spark.model.record import Model, sizes


class AttributeFacts(TypedDict):
    """What was learned of one column. It is read with brackets, since `values` is also a method of dicts."""

    values: int  # distinct ones that are kept
    pooled_events: int  # kinds of event that have too many values
    judged_share: float  # of the training events, at which some value would be evidence


class ModelInfo(Result):
    """What `model.info()` gives. A key that may be None is absent where it does not apply."""

    # The automaton.
    states: int  # safe ones
    ground_states: int
    context_states: int
    transitions: int
    symbols: int  # kinds of event
    # What it was learned from, in all runs together.
    traces: int
    events: int
    deviant_share: float | None  # of the cases, that `clean` left out
    usual_slips: dict[str, float] | None  # what `clean` left out of the first input
    # How well it judges.
    accepted: list[dict[str, Any]] | None  # causes that count toward no gate
    held_out_bits_per_event: float | None
    false_alarm_rate: float  # the default of `score`
    judges_time: bool
    services: int | None  # only of trees of spans
    counts_choice: CountsChoice | None  # unless `counts` was given
    finds_new_event: float | None  # the share of traces with one planted new event that are flagged
    finds_misplaced_event: float | None
    attributes: dict[str, AttributeFacts] | None
    # The latest run.
    input: list[str]  # the first few paths
    inputs: int  # how many paths there were
    skipped_rows: int
    began_earlier: int  # cases that were left out, since they began before the input
    open: int  # cases whose end was not learned
    runaway_cases: int  # left out for their extreme length
    deviant_cases: int | None  # left out by `clean`
    slip_share: float | None  # without `clean`: the share of cases that are evident slips
    state: dict[str, Any] | None  # what the run did to its `state` folder
    engine: str
    passes: int  # over the data
    stages: int | None  # of the paper's method
    seconds: dict[str, float]  # for each phase
    settings: dict[str, Any]  # the options of `learn`
    reading: dict[str, Any]  # the input options, as they were resolved


def info(model: Model) -> ModelInfo:
    facts = model.summary | sizes(model.automaton)
    return ModelInfo(facts, settings=model.settings, reading=model.reading.to_json())
