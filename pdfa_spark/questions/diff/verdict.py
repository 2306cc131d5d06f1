"""Whether a process has changed: all the tests together, within one false-alarm rate."""

from typing import Any

from pdfa_spark.questions.comparing.waits import changed_waits
from pdfa_spark.questions.diff.shares import SHARE_VIEWS, changed_shares
from pdfa_spark.questions.diff.snapshot import Snapshot
from pdfa_spark.traces.alphabet import Alphabet


def find_changes(before: Snapshot, after: Snapshot, false_alarm_rate: float, top: int) -> dict[str, Any]:
    """The verdict, and the `top` changes of each kind. `changed_waits` is None unless both have times."""
    alphabet = Alphabet().extended(before.events + after.events)
    views, of_waits, waits = SHARE_VIEWS, 1.0, None
    if before.timed_cases and after.timed_cases:
        views += 1
        of_waits, waits = changed_waits(
            before.timed_cases, after.timed_cases, alphabet, views, false_alarm_rate, top
        )
    of_shares, shares = changed_shares(before, after, alphabet, views, false_alarm_rate, top)
    p_value = min(of_shares, of_waits)
    return {"changed": p_value <= false_alarm_rate, "p_value": p_value, **shares, "changed_waits": waits}
