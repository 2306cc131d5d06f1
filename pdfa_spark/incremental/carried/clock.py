"""The time that a state has reached, and how long it holds a silent case. Times are in microseconds."""

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.inputs.options import Duration, parse_duration
from pdfa_spark.traces.span import Span, Timeline
from pdfa_spark.traces.wait_bins import EDGES, MICROSECONDS


def span_of(timeline: Timeline, now: int | None) -> Span | None:
    """Find the span of an input without its stray times. None if all of them are stray.

    A small input cannot show by itself which times are stray. So a time also counts as stray if a year
    without events parts it from the state's `now`, or in a first run from the input's median.
    """
    if now is None:
        marks = np.cumsum(timeline.counts)
        now = int(timeline.earliest[np.searchsorted(marks, marks[-1] / 2)])
    times = np.sort(np.concatenate([timeline.earliest, timeline.latest, [now]]))
    stretches = np.cumsum(np.append(0, np.diff(times) > TUNING.longest_jump * MICROSECONDS))
    reached = times[stretches == stretches[np.searchsorted(times, now)]]
    own = timeline.span(TUNING.thin_rate)
    span = Span(max(own.start, int(reached[0])), min(own.end, int(reached[-1])))
    return span if span.start <= span.end else None


def check_state_options(state: object, timeout: Duration, redo: bool) -> None:
    if state is None and redo:
        raise InputError("--redo needs --state: it replaces the last run of a state.")
    if state is None and timeout is not None:
        raise InputError("--timeout needs --state: it limits how long a state holds a silent case.")


def timeout_for(given: Duration, waits: Array | None, gap: float | None) -> float:
    """Parse the `given` timeout into seconds. The default is twice the longest usual wait.

    `waits` counts the waits in each bin.
    """
    if given is None:
        by_bin = np.zeros(1) if waits is None else np.cumsum(waits)
        longest = EDGES[1 + np.searchsorted(by_bin, (1 - TUNING.surely_over) * by_bin[-1])]
        return max(TUNING.least_timeout, 2 * float(longest), gap or 0.0)
    seconds = parse_duration(given, "timeout")
    if seconds is None:
        raise InputError(f'--timeout cannot be "{given}". Give a duration, such as 30d.')
    if gap is not None and seconds < gap:
        raise InputError(
            "--timeout is shorter than --gap, so visits would be dropped before they end. Give a longer "
            "--timeout."
        )
    return seconds


def shown_time(time: int) -> str:
    return f"{np.datetime64(time, 'us').astype('datetime64[s]')}Z"
