"""Accepting causes of alarms, and saving a model so that no acceptance and no update is lost."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta, timezone

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.detectors.causes import is_cause_id
from pdfa_spark.inputs.columns.times import read_moment
from pdfa_spark.model.acceptance import Acceptance
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.tuning import TUNING
from pdfa_spark.storage.store import load_model, revision_of, save_model
from pdfa_spark.storage.swap import Conflict
from pdfa_spark.training.calibrating import calibrated

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def accept(model: Model, ids: Sequence[str], until: str | date | None = None, remove: bool = False) -> Model:
    """Return `model` with the causes `ids` accepted, or with `remove` no longer accepted."""
    if not ids and (remove or until is not None):
        raise InputError("Name the causes, by the ids that the summary of score gives them.")
    if remove and until is not None:
        raise InputError("Give --until or --remove, not both.")
    if not ids:
        return model
    known = [each.id for each in model.accepted]
    for each in ids:
        if remove and each not in known:
            raise InputError(
                f'"{each}" is not accepted. The accepted causes are: {", ".join(known) or "none"}.'
            )
        if not is_cause_id(str(each)):
            raise InputError(f'"{each}" is not the id of a cause. Copy one whole from the summary of score.')
    others = [each for each in model.accepted if each.id not in ids]
    if remove:
        return model.accepting(others)
    lapse = Acceptance(updates_left=TUNING.accepted_updates, until=None)
    if until is not None:
        deadline = _EPOCH + timedelta(microseconds=read_moment(until, "--until", model.reading.time_zone))
        lapse = Acceptance(updates_left=None, until=deadline.isoformat())
    return model.accepting([*others, *(Acceptance(id=each, **lapse) for each in dict.fromkeys(ids))])


def change_saved(path: PathLike, change: Callable[[Model], Model]) -> Model:
    """Save the `change` of the model at `path`. If another run writes first, change that one's model."""
    while True:
        revision = revision_of(path)
        changed = change(load_model(path))
        try:
            save_model(calibrated(changed), path, revision)
        except Conflict:
            if revision_of(path) == revision:  # no other run has made progress
                raise
        else:
            return changed
