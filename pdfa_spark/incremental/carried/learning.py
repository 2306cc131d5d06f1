"""Learning with `--state`: each case counts once, and is learned whole when it is likely over."""

from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from pdfa_spark.censoring.follow_up import FollowUp
from pdfa_spark.censoring.survey import Survey
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import phase, warn
from pdfa_spark.incremental.carried.held import LEARNED_ENDED, LEARNED_OPEN, NOT_LEARNED
from pdfa_spark.incremental.carried.matching import is_up_to_date
from pdfa_spark.incremental.carried.parting import Parting, Staying, Turnover, add_sums
from pdfa_spark.incremental.carried.run import State, begin_run
from pdfa_spark.incremental.carried.run_input import RunInput
from pdfa_spark.incremental.carried.taking_back import taken_back
from pdfa_spark.incremental.carried.visits import Visits
from pdfa_spark.incremental.ledger.comparison import Arrival
from pdfa_spark.incremental.ledger.ledger import Ledger
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import Duration
from pdfa_spark.model.record import Model
from pdfa_spark.rules.tuning import TUNING as RULES
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.cases import Cases, draw_cases
from pdfa_spark.training.data import Intake, SortedOut, SortedSums, TrainingData, drawn_ends
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import check_first_input, fit


def train_carried(
    log: Log, pipeline: Pipeline, arrival: Arrival, state: State, timeout: Duration, redo: bool = False
) -> Model:
    """Learn the cases of the state and of the uncut `log` that are likely over, and commit the state.

    The model records the state's new version. If it is then not saved, the earlier model still matches the
    version before, from which the same input repeats the run.
    """
    earlier, ledger = pipeline.earlier, Ledger.of(pipeline.earlier)
    new = RunInput.of(log, state.journal, name=None, redo=redo, arrival=arrival)
    has_last_run = is_up_to_date(earlier, state, new)
    if earlier and (ledger.has_learned(arrival) or (has_last_run and new.is_rerun)):
        if redo:
            raise InputError(
                "The model learned this input before its last run, and --redo replaces only that one. To "
                "repair an older input, learn a new model."
            )
        warn(
            "The model has already learned from this input, so it and the state stay as they are. To run the "
            "last input again with another --now, add --redo."
        )
        return earlier
    run = begin_run(state, new, earlier, timeout)
    ledger.check_new(arrival, dropped=set(run.repeats.hashes.tolist()))
    ledger = ledger.extended(arrival)

    with phase("Setting open cases apart"):
        part = partial(_part, run.parting, pipeline.learner.budget, earlier is None)
        parted, sums = run.visits.map(part).keep_and_fold(attrgetter("sums"), add_sums)
    of_ready, of_outdated, turnover = sums or (SortedSums(), Intake(), Turnover())
    data = of_ready.training_data(log, parted.map(attrgetter("ready.cases")), pipeline.learner.budget)
    if earlier is None:
        model = fit(_first_data(data, run.survey), pipeline, log, [ledger])
    elif data.corpus:
        rest = taken_back(earlier, parted.map(attrgetter("outdated")), of_outdated)
        data = data.with_cases(follow_up=FollowUp.to_the_end())
        model = fit(data, replace(pipeline, earlier=rest), log, [ledger])
    else:
        summary = earlier.summary | {"began_earlier": data.intake.began_earlier, "open": 0}
        model = replace(earlier, summary=summary, parts=earlier.parts.adding(ledger))
    run.commit(parted.map(attrgetter("staying")), turnover, {"learned": data.intake.traces}, earlier)
    facts = run.summary(turnover) | {"learned": data.intake.traces}
    return replace(model, summary=model.summary | {"state": facts})


def _first_data(data: TrainingData, found: Survey | None) -> TrainingData:
    """Check and complete the data of a first model. Attributes are learned only once their cases end."""
    data = data._replace(survey=found)
    check_first_input(data)
    return data.with_cases(follow_up=found.follow_up if found else None, open_cases_return=True)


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
    """Choose the cases to learn: those that are likely over, and for a first model the open ones too.

    Both stay in the state until they are surely over. One that changes before that is learned again.
    """
    batch = replace(visits.batch, input_rows=None)
    starts = parting.edges.starts(batch)
    fates = parting.fates(visits, parting.edges.ends(batch, origins=starts.origins))
    is_over = fates.leaves | (fates.chances_open < TUNING.likely_over)
    has_ended = is_over & ~fates.timed_out
    if is_first_model:
        has_ended = drawn_ends(Cases.of(batch), fates.chances_open)
    marks = np.repeat(np.where(has_ended, LEARNED_ENDED, LEARNED_OPEN).astype(np.int8), batch.lengths)
    has_changed = np.diff(offsets_of(marks != visits.learned)[batch.offsets]) > 0

    # A case that began earlier only adds to the counts of the log, and does so as it leaves.
    began_earlier = starts.began_earlier
    is_learned = (is_over | is_first_model) & has_changed & ~began_earlier
    rows = np.flatnonzero(is_learned | began_earlier & fates.leaves)
    batch = replace(batch, ended=has_ended)
    ready = SortedOut.of(Cases.of(batch.take(rows).trimmed()), began_earlier[rows], budget)
    if not is_first_model:
        held = draw_cases(Cases.of(batch.take(np.flatnonzero(~is_over & ~began_earlier))), RULES.kept_events)
        ready = ready._replace(sums=replace(ready.sums, held=replace(held, items=held.items.trimmed())))

    is_replaced = np.repeat(is_learned, batch.lengths)
    had_ended = np.diff(offsets_of(visits.learned == LEARNED_ENDED)[batch.offsets]) > 0
    outdated = replace(batch, ended=had_ended, cases=None, attributes={}).only_events(
        is_replaced & (visits.learned != NOT_LEARNED)
    )
    return _Parted(
        ready,
        outdated.take(np.flatnonzero(outdated.lengths)).trimmed(),
        parting.staying(replace(visits, learned=np.where(is_replaced, marks, visits.learned)), fates),
    )
