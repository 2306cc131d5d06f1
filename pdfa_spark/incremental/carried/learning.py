"""Learning with `--state`: each case counts once, and is learned whole when it is likely over."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.censoring.survey import Survey
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import logger, phase
from pdfa_spark.incremental.carried.held import LEARNED_ENDED, LEARNED_OPEN, NOT_LEARNED
from pdfa_spark.incremental.carried.parting import Parting, Staying, Turnover, add_sums
from pdfa_spark.incremental.carried.run import RunInput, State, begin_run
from pdfa_spark.incremental.carried.taking_back import taken_back
from pdfa_spark.incremental.carried.visits import Visits
from pdfa_spark.incremental.ledger.comparison import Arrival
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Duration
from pdfa_spark.model.record import Model
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.cases import Cases
from pdfa_spark.training.data import Intake, SortedOut, SortedSums, TrainingData, drawn_ends
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import check_first_input, fit


def train_carried(
    log: Log, pipeline: Pipeline, arrival: Arrival, state: State, timeout: Duration, redo: bool = False
) -> Model:
    """As `train`, for a log that was opened with `uncut=True`. It commits the state.

    The model records the state's new version. If it is then not saved, the earlier model still matches the
    version before, from which the same input repeats the run.
    """
    earlier, new = pipeline.earlier, RunInput.of(log, state.journal, redo=redo, arrival=arrival)
    ledger = Ledger.of(earlier)
    is_up_to_date = _is_up_to_date(earlier, state, new)
    if earlier and (ledger.has_learned(arrival) or is_up_to_date and new.is_rerun):
        if redo:
            raise InputError(
                "The model learned this input before its last run, and --redo replaces only that one."
            )
        logger.warning(
            "The model has already learned from this input, so it and the state stay as they are. To run the "
            "last input again with another --now, add --redo."
        )
        return earlier
    step = begin_run(state, new, earlier, timeout)
    ledger.check_new(arrival, dropped=set(step.repeats.hashes.tolist()))
    ledger = ledger.extended(arrival)

    with phase("Setting open cases apart"):
        part = partial(_part, step.parting, pipeline.learner.budget, earlier is None)
        parted = step.visits.map(part).keep()
        of_ready, of_outdated, turnover = parted.map(attrgetter("sums")).fold(add_sums) or _NO_SUMS
    data = of_ready.training_data(log, parted.map(attrgetter("ready.cases")), pipeline.learner.budget)
    if earlier is None:
        model = fit(_first_data(data, step.survey), pipeline, log.reading, [ledger])
    elif data.corpus:
        rest = taken_back(earlier, parted.map(attrgetter("outdated")), of_outdated)
        data = data.with_cases(follow_up=FollowUp.to_the_end())
        model = fit(data, replace(pipeline, earlier=rest), log.reading, [ledger])
    else:
        summary = earlier.summary | {"began_earlier": data.intake.began_earlier, "open": 0}
        model = replace(earlier, summary=summary, parts=earlier.parts.adding(ledger))
    step.commit(parted.map(attrgetter("staying")), turnover, earlier)
    facts = step.summary(turnover) | {"learned": data.intake.traces}
    return replace(model, summary=model.summary | {"state": facts})


def _first_data(data: TrainingData, found: Survey | None) -> TrainingData:
    """The data of a first model, as a run with no state has it. Values wait until their cases end."""
    data = data._replace(survey=found)
    check_first_input(data)
    return data.with_cases(follow_up=found.follow_up if found else None, open_cases_return=True)


def model_before_last_run(state: State, given: Model | None) -> Model | None:
    """The model from which `--redo` starts. If the given one has the last run, that is the state's copy."""
    folder, journal = state
    if (
        given is None
        or _version(given) not in (journal.current.version, *journal.replaced)
        or not journal.taken
    ):
        return given
    if "learned" not in given.summary["state"]:  # any other update keeps only the version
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
    """That of the state which the model matches."""
    return model.summary.get("state", {}).get("version", "") if model else ""


def _is_up_to_date(earlier: Model | None, state: State, new: RunInput) -> bool:
    """Whether the model has learned from the state's last run. If not, only that run may be repeated."""
    version, journal, name = _version(earlier), state.journal, state.folder.name
    if version and not journal.taken:
        logger.warning(
            "The model was learned with a state, and %s is a new one: no case is carried over.", name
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


_NO_SUMS = SortedSums(), Intake(), Turnover()


class _Parted(NamedTuple):
    ready: SortedOut  # the cases that this run learns
    outdated: Batch  # what an earlier run learned of them
    staying: Staying

    @property
    def sums(self) -> tuple[SortedSums, Intake, Turnover]:
        return self.ready.sums, Intake.of(self.outdated), self.staying.turnover

    @property
    def nbytes(self) -> int:
        return self.ready.nbytes + self.outdated.nbytes + self.staying.nbytes


def _part(parting: Parting, budget: int, is_first_model: bool, visits: Visits) -> _Parted:
    """A case is learned once it is likely over, and a first model learns the open ones so far.

    Either stays in the state until it is surely over. If it has changed by then, it is learned again.
    """
    batch, fates = replace(visits.batch, input_rows=None), parting.fates(visits)
    is_over = fates.leaves | (fates.chances_open < TUNING.likely_over)
    has_ended = is_over & ~fates.timed_out
    if is_first_model:
        has_ended = drawn_ends(Cases.of(batch), fates.chances_open)
    marks = np.repeat(np.where(has_ended, LEARNED_ENDED, LEARNED_OPEN).astype(np.int8), batch.lengths)
    has_changed = np.diff(offsets_of(marks != visits.learned)[batch.offsets]) > 0

    # A case that began earlier only adds to the counts of the log, and does so as it leaves.
    began_earlier = parting.edges.starts(batch).began_earlier
    is_learned = (is_over | is_first_model) & has_changed & ~began_earlier
    rows = np.flatnonzero(is_learned | began_earlier & fates.leaves)
    ready = Cases.of(replace(batch, ended=has_ended).take(rows).trimmed())

    is_replaced = np.repeat(is_learned, batch.lengths)
    had_ended = np.diff(offsets_of(visits.learned == LEARNED_ENDED)[batch.offsets]) > 0
    outdated = replace(batch, ended=had_ended, cases=None, attributes={}).only_events(
        is_replaced & (visits.learned != NOT_LEARNED)
    )
    return _Parted(
        SortedOut.of(ready, began_earlier[rows], budget),
        outdated.take(np.flatnonzero(outdated.lengths)).trimmed(),
        parting.staying(replace(visits, learned=np.where(is_replaced, marks, visits.learned)), fates),
    )
