"""Learning with `--state`: each case is learned once and whole, in the run in which it leaves the state."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pdfa_spark.carryover.clock import Duration
from pdfa_spark.carryover.parting import Parting, Staying, Turnover, add_sums
from pdfa_spark.carryover.step import NewInput, State, begin_step
from pdfa_spark.carryover.visits import Visits
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import logger, phase
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.record import Model
from pdfa_spark.traces.cases import Cases
from pdfa_spark.training.data import Intake, TrainingData, read_corpus
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import fit
from pdfa_spark.training.updates.history import History, Sources


def train_carried(log: Log, pipeline: Pipeline, sources: Sources, state: State, timeout: Duration) -> Model:
    """As `train`, for a log that was opened with `uncut=True`. It commits the state.

    The model records the state's new version. If it is then not saved, the earlier model still matches the
    version before, from which the same input repeats the run.
    """
    earlier, new = pipeline.earlier, NewInput.of(log, state.ledger)
    is_up_to_date = _is_up_to_date(earlier, state, new)
    if earlier and (sources.all_learned or is_up_to_date and new.is_rerun):
        logger.warning("The model has already learned from this input, so it and the state stay as they are.")
        return earlier
    history = History.of(earlier).extended(sources)
    step = begin_step(state, new, earlier, timeout)
    with phase("Setting open cases apart"):
        parted = step.visits.map(partial(_part, step.parting)).keep()
        sums = parted.map(lambda each: (each.intake, each.staying.turnover)).fold(add_sums)
    intake, turnover = sums or (Intake(), Turnover())

    if intake.traces:
        leaving = parted.map(attrgetter("leaving"))
        whole = replace(log, traces=leaving.map(attrgetter("batch")), size=intake.events)
        with_values = leaving if log.reading.attributes else None
        data = TrainingData(read_corpus(whole, pipeline.learner.budget), leaving, intake, None, with_values)
        model = fit(data, replace(pipeline, has_whole_waits=True), log.reading, history)
    elif earlier:
        summary = earlier.summary | {"began_earlier": intake.began_earlier, "open": 0}
        model = replace(earlier, summary=summary, parts=earlier.parts.adding(history))
    else:
        raise InputError(
            "No case both began and ended within the input, so there is nothing to learn a first model from. "
            "Give it a longer time, or add --complete if its cases are whole."
        )
    step.commit(parted.map(attrgetter("staying")), turnover)
    return replace(
        model, summary=model.summary | {"state": step.summary(turnover) | {"learned": intake.traces}}
    )


def _is_up_to_date(earlier: Model | None, state: State, new: NewInput) -> bool:
    """Whether the model has learned from the state's last run. If not, only that run may be repeated."""
    version = earlier.summary.get("state", {}).get("version", "") if earlier else ""
    ledger, name = state.ledger, state.folder.name
    if version and not ledger.taken:
        logger.warning(
            "The model was learned with a state, and %s is a new one: no case is carried over.", name
        )
    if not ledger.taken or version == ledger.current.version:
        return True
    if version != ledger.previous.version:
        raise InputError(
            f"The state {name} goes with another model, so cases would be lost or learned twice. Give "
            "--from the model that its last run wrote, or give this one a new state."
        )
    if not new.is_rerun:
        raise InputError(
            f"The model lacks the last run of the state {name}, on the input {ledger.taken[-1]}. Give --from "
            "the model that this run wrote. If it failed before that, run it again first."
        )
    return False


class _Parted(NamedTuple):
    leaving: Cases  # those to be learned
    intake: Intake
    staying: Staying

    @property
    def nbytes(self) -> int:
        return self.leaving.nbytes + self.staying.nbytes


def _part(parting: Parting, visits: Visits) -> _Parted:
    fates = parting.fates(visits)
    left = replace(visits.batch, input_rows=None, ended=fates.has_ended).take(np.flatnonzero(fates.leaves))
    whole = left.take(np.flatnonzero(~parting.edges.starts(left).began_earlier))
    intake = Intake(len(whole), len(whole.codes), began_earlier=len(left) - len(whole))
    return _Parted(Cases.of(whole.trimmed()), intake, parting.staying(visits, fates))
