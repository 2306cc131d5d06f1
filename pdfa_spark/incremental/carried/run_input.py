"""The input of one run over a state, and whether it repeats or redoes the last."""

from typing import NamedTuple

from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.carried.clock import span_of
from pdfa_spark.incremental.carried.journal import Journal, TakenInput
from pdfa_spark.incremental.ledger.comparison import Arrival
from pdfa_spark.incremental.ledger.content import read_content
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.options import parse_extent


class RunInput(NamedTuple):
    """The input of a run, read and compared with those that the state has taken."""

    log: Log  # uncut, and kept on its engine
    arrival: Arrival
    taken: TakenInput
    is_rerun: bool  # whether it is the input of the state's last run
    is_redo: bool  # whether it is to take that run's place, whatever it is

    @staticmethod
    def of(
        log: Log, journal: Journal, name: str | None, redo: bool, arrival: Arrival | None = None
    ) -> "RunInput":
        """Read the log in one pass, unless the caller has done so and gives its `arrival`.

        Refuses an input that the state cannot carry, or took before its last run.
        """
        _check_can_carry(log)
        if arrival is None:
            sought = journal.sampled_events if name is None else []
            log, content = read_content(log, sought, with_times=True, for_state=True)
            arrival = Arrival(content)
        content, reached = arrival.content, (journal.previous if redo else journal.current).now
        span = span_of(content.timeline, reached) if content.timeline else None
        sketch = content.uniform_sketch(TUNING.short_sketch_events)
        end = span.end if span else None
        taken = TakenInput(name, content.event_digest, sketch, log.now, log.is_complete, end)
        return RunInput(log, arrival, taken, not redo and journal.is_rerun(taken, arrival), redo)

    @property
    def replaces_last(self) -> bool:
        return self.is_rerun or self.is_redo


def _check_can_carry(log: Log) -> None:
    gap = parse_extent(log.reading.gap, "gap")
    if parse_extent(log.reading.window, "window"):
        raise InputError(
            "--state does not go with --window: a window is whole, so nothing stays open. Leave one of "
            "them out."
        )
    if not log.is_dated:
        raise InputError(
            "--state needs an input whose times tell the date, to know which cases are still open. Name "
            "the column with --time, and the unit of plain numbers with --time-format."
        )
    if gap and not gap.is_duration:
        raise InputError(f"With --state, --gap needs a unit, such as {gap.amount:g}s.")
