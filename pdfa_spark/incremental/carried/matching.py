"""Which model goes with a state. A model's summary has the version of the state that it matches."""

from dataclasses import replace

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.incremental.carried.run import State
from pdfa_spark.incremental.carried.run_input import RunInput
from pdfa_spark.model.record import Model


def updated_without_state(model: Model, earlier: Model | None) -> Model:
    """Mark `model`, a plain update of `earlier`, as matching the same state but having learned more."""
    if not (version := _version(earlier)):
        return model
    return replace(model, summary=model.summary | {"state": {"version": version, "updated_since": True}})


def model_before_last_run(state: State, given: Model | None) -> Model | None:
    """Choose the model from which `--redo` starts: the state's copy, if `given` has the last run."""
    folder, journal = state
    of_last_run = (journal.current.version, *journal.replaced) if journal.taken else ()
    if given is None or _version(given) not in of_last_run:
        return given
    if given.summary["state"].get("updated_since"):
        raise InputError(
            "The model was updated without --state after the state's last run, and --redo would lose that. "
            "Give --from the model that the last run wrote, and repeat the other update afterwards."
        )
    if journal.earlier_model is None:
        raise InputError(
            f"The state {folder.name} has no copy of the model from before its last run. Give that model as "
            "--from or, if that run learned the first model, leave --from out."
        )
    return folder.read_model(journal.earlier_model)


def _version(model: Model | None) -> str:
    """The version of the state that `model` matches. Empty if it was learned without one."""
    return model.summary.get("state", {}).get("version", "") if model else ""


def is_up_to_date(earlier: Model | None, state: State, new: RunInput) -> bool:
    """Whether the model has learned from the state's last run. If not, only that run may be repeated."""
    version, journal, name = _version(earlier), state.journal, state.folder.name
    if version and not journal.taken:
        warn(
            "The model was learned with a state, and %s is a new one: no case is carried over. "
            "To carry them, give --state the earlier folder.",
            name,
        )
    if not journal.taken or version == journal.current.version:
        return True
    if version != journal.previous.version:
        raise InputError(
            f"The state {name} goes with another model, so cases would be lost or learned twice. Give "
            "--from the model that its last run wrote, or give this one a new state."
        )
    if not new.replaces_last:
        raise InputError(
            f"The model lacks the last run of the state {name}, on the input {journal.taken[-1]}. Give "
            "--from the model that this run wrote. If it failed before that, run it again first."
        )
    return False
