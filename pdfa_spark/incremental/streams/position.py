"""Where a stream stands: whether a micro-batch follows the state's last, and the time that it reaches."""

import re
import time
from typing import NamedTuple

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.incremental.carried.clock import span_of
from pdfa_spark.incremental.carried.journal import StateSnapshot
from pdfa_spark.incremental.carried.run import State
from pdfa_spark.incremental.tuning import TUNING
from pdfa_spark.traces.span import Timeline
from pdfa_spark.traces.wait_bins import MICROSECONDS


class MicroBatch(NamedTuple):
    number: int
    query: str  # the id that Spark keeps in the checkpoint

    def __str__(self) -> str:
        """Its name in the state."""
        return f"micro-batch {self.number} of the query {self.query}"

    @staticmethod
    def named(name: str | None) -> "MicroBatch | None":
        found = re.fullmatch(r"micro-batch (\d+) of the query (.+)", name or "")
        return MicroBatch(int(found[1]), found[2]) if found else None


def snapshot_before(batch: MicroBatch, state: State, checkpoint: str) -> StateSnapshot:
    """Find the snapshot that `batch` starts from. Refuses all but the state's last batch and the next.

    A new query may also take over from a run of `score --state`.
    """
    folder, journal = state
    inputs = [MicroBatch.named(each.name) for each in journal.taken]
    if inputs[-1:] == [batch]:
        return journal.previous
    last = next(filter(None, reversed(inputs)), None)
    if last == (batch.number - 1, batch.query) or (batch.number == 0 and not any(inputs[-1:])):
        return journal.current
    if last is None:
        reason = "the state has taken none, so the open cases of the earlier ones are missing"
    elif last.query != batch.query:
        reason = f"the state has taken {last}, which has another checkpoint, so events could count twice"
    elif last.number < batch.number:
        reason = f"the state has taken only those up to {last.number}, so events would be missing"
    else:
        reason = f"the state has gone on from there, up to {last.number}, so events would count twice"
    raise InputError(
        f"The state {folder.name} does not match the checkpoint {checkpoint}. The checkpoint is at "
        f"micro-batch {batch.number}, but {reason}. Give the two that belong together, or start anew "
        "with an empty folder for each."
    )


def time_reached(times_by_partition: list[Array], earlier: int | None) -> int | None:
    """The time up to which every partition has been read, without stray times. None if all are stray.

    Spark takes from each partition that has a backlog, so one that gave nothing holds nothing back.
    `earlier` is the time that the stream had reached before.
    """
    latest_possible = (time.time() + TUNING.most_ahead) * MICROSECONDS
    possible = (times[times <= latest_possible] for times in times_by_partition)
    spans = (span_of(Timeline.of(times), earlier) for times in possible if len(times))
    return min((span.end for span in spans if span), default=None)
