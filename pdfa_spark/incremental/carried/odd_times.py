"""Refusals and warnings for a run whose input, `--now` and state disagree about the time."""

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import warn
from pdfa_spark.incremental.carried.clock import shown_time
from pdfa_spark.incremental.carried.journal import TakenInput
from pdfa_spark.traces.calendar import Calendar
from pdfa_spark.traces.span import Timeline


def check_now(
    new: TakenInput, timeline: Timeline | None, reached: int | None, timeout: float, calendar: Calendar
) -> None:
    """Refuse a `--now` that would spoil every later run. `reached` is the state's time before this one."""
    if new.now is None or new.name is not None:  # a caller who names inputs keeps the time too
        return
    if reached is not None and new.now < reached:
        raise InputError(
            f"--now is {shown_time(new.now)}, but the state has already reached {shown_time(reached)}. If "
            "the last run had a wrong time, repeat it with the right --now and --redo, and then run this one."
        )
    if timeline and calendar.seconds_between(latest := int(timeline.latest[-1]), new.now) > timeout:
        raise InputError(
            f"--now is {shown_time(new.now)}, more than --timeout after the input's last event, at "
            f"{shown_time(latest)}, so all its cases would time out. Correct --now, or give a longer "
            "--timeout. To replace a run that had a wrong time, add --redo."
        )


def warn_of_odd_times(
    new: TakenInput,
    repeated: TakenInput | None,
    timeline: Timeline | None,
    reached: int | None,
    timeout: float,
    calendar: Calendar,
) -> None:
    """Warn of a source that has stopped, of a `--now` that is too early, and of an input that is too old.

    `repeated` is the last run's input if this is a rerun. `reached` is the state's time before this run.
    """
    if timeline is None:
        return
    span = timeline.span()
    if repeated and repeated.now is not None and new.now is not None and new.now > repeated.now:
        warn(
            "The input is that of the last run, though --now is later. If this is no retry, its source has "
            "stopped bringing new events."
        )
    if new.now is not None and new.now <= span.start < span.end:
        warn(
            f"The input has events after --now, up to {shown_time(span.end)}, so stalled cases are found "
            "late or never. Give --now the time at which the input ends."
        )
    if reached is not None and calendar.seconds_between(span.end, reached) >= timeout:
        warn(
            f"The input is more than --timeout older than the state's time, {shown_time(reached)}, so its "
            "cases time out at once. If that time is wrong, repeat the last run with --redo."
        )
