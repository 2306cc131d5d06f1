"""From the options of `explain` to its target."""

import os
from collections.abc import Sequence
from typing import Any

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.wording import duration
from pdfa_spark.inputs.options import Duration, parse_duration
from pdfa_spark.model.record import Model
from pdfa_spark.questions.explain.targets import Flagged, Lasts, LongerThan, Reaches, Target
from pdfa_spark.questions.one_trace import named_events
from pdfa_spark.storage.store import load_model
from pdfa_spark.training.calibrating import judge_for

LONGEST_NAME = 60  # characters


def judging_model(flagged_by: Model | PathLike | None) -> Model | None:
    return flagged_by if flagged_by is None or isinstance(flagged_by, Model) else load_model(flagged_by)


def ask(
    reaches: Any, longer_than: Duration, model: Model | None, between: Sequence[Any] | None
) -> Target | None:
    """Make the target that the options name. None stands for the branches and the waits."""
    events, limit = named_events(reaches, "reaches"), parse_duration(longer_than, "longer-than")
    pair = None
    if between is not None:
        if len(names := named_events(between, "between")) != 2:
            raise InputError(f"between takes two events, not {between!r}.")
        pair = names[0], names[1]
    if sum(map(bool, (events, model, limit or pair))) > 1:
        raise InputError("Give one target: --reaches, --flagged-by, or --longer-than and --between.")
    if events:
        return Reaches(_any_of(events), events)
    if model:
        return Flagged("flagged", judge_for(model))
    part = "{} to {}".format(*pair) if pair else None
    if limit:
        return LongerThan(
            f"{part} over {duration(limit)}" if part else f"longer than {duration(limit)}",
            limit,
            between=pair,
        )
    return Lasts(part, between=pair) if part else None


def _any_of(events: Sequence[str]) -> str:
    """A short name for several events: the words with which all begin, if they are many."""
    if len(events) == 1 or len(" or ".join(events)) <= LONGEST_NAME:
        return " or ".join(events)
    shared = " ".join(os.path.commonprefix([event.split() for event in events]))
    return f"{shared} ..." if shared else f"any of the {len(events)} events"
