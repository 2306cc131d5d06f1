"""What the summary of a run needs to know of its verdicts, summed over batches."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.verdicts import BaseJudge, Explanations, Verdicts
from pdfa_spark.detectors.waits.detector import OddWaits, Time
from pdfa_spark.detectors.waits.time_lost import TimeLost
from pdfa_spark.scoring.run_verdict import NewEvents
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import offsets_of
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.identity import Digests

SLOW_BITS = 10.0  # a wait that is longer than 999 in 1,000 of its step counts as time lost


class News(NamedTuple):
    """What this run adds to traces that earlier runs have judged in part. Only that counts for the run."""

    events: Array  # for each event, whether it is of this run's input
    alarms: Array  # for each trace, whether it is flagged for the first time
    trials: Array  # for each trace, the share that it had of one chance of a false alarm


@dataclass(frozen=True)
class Tally:
    traces: int = 0
    trials: float = 0  # chances of a false alarm
    reasons: Counter[str] = field(default_factory=Counter)  # of the alarms
    earlier_alarms: int = 0  # anomalies that an earlier run has reported
    new_events: NewEvents = NewEvents()
    digests: Digests = Digests()  # to recognise the training log
    time_lost: TimeLost = TimeLost()
    began_earlier: int = 0
    open: int = 0

    @staticmethod
    def of(
        judge: BaseJudge, verdicts: Verdicts, explained: Explanations, news: News | None = None
    ) -> "Tally":
        traces, batch, slow = verdicts.traces, verdicts.traces.batch, _slow_waits(verdicts)
        if news is None:
            alarms, trials = verdicts.anomalies, np.ones(len(batch))
            new_events = NewEvents.of(batch.lengths, traces.steps.new_events(), trials)
        else:
            alarms, trials, slow = news.alarms, news.trials, slow and slow.take(news.events[slow.events])
            lengths, unknown = (
                np.diff(offsets_of(events)[batch.offsets])
                for events in (news.events, news.events & (traces.steps.symbols == UNKNOWN))
            )
            new_events = NewEvents.of(lengths, unknown, lengths > 0)
        reasons = explained.reasons.filter(alarms).value_counts().to_pylist()
        return Tally(
            len(batch),
            float(np.sum(np.round(trials * 1024)) / 1024),  # in fixed point, to be the same in any order
            Counter({row["values"]: row["counts"] for row in reasons}),
            int(np.sum(verdicts.anomalies & ~alarms)),
            new_events,
            Digests.of(Cases.of(batch)),
            TimeLost.of(batch, slow, judge.service_column) if slow else TimeLost(),
            int(traces.began_earlier.sum()),
            int(traces.ends.open.sum()) if traces.ends else 0,
        )

    def ranked_reasons(self) -> dict[str, int]:
        return dict(sorted(self.reasons.items(), key=lambda pair: (-pair[1], pair[0])))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(Tally)))


def _slow_waits(verdicts: Verdicts) -> OddWaits | None:
    """Those that are rare and long enough to count as time lost. None if time was not judged."""
    if Time.name not in verdicts.findings:
        return None
    odd, is_flagged = verdicts.findings[Time.name]
    return odd.take(odd.is_slow & (is_flagged | (odd.bits > SLOW_BITS)))
