"""What the summary of a run needs to know of its verdicts, summed over batches."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Findings
from pdfa_spark.detectors.verdicts import BaseJudge, Explanations, Verdicts
from pdfa_spark.scoring.run_verdict import NewEvents
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import offsets_of
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.identity import Digests


class News(NamedTuple):
    """What a run adds to traces that earlier runs judged in part. Only this counts toward its verdict."""

    events: Array  # for each event, whether it is of this run's input
    alarms: Array  # for each trace, whether it is flagged for the first time
    trials: Array  # for each trace, the share that it had of one chance of a false alarm


class Sums(dict[str, Any]):
    """Further sums by name, each of which has `+`. A batch may lack any of them."""

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self | other | {name: self[name] + other[name] for name in self.keys() & other.keys()})


@dataclass(frozen=True)
class Tally:
    """The counts behind a run's summary. They add up over batches."""

    traces: int = 0
    trials: float = 0  # chances of a false alarm
    reasons: Counter[str] = field(default_factory=Counter)  # of the alarms
    earlier_alarms: int = 0  # anomalies that an earlier run has reported
    new_events: NewEvents = NewEvents()
    digests: Digests = Digests()  # to recognise the training log
    of_detectors: Sums = field(default_factory=Sums)
    began_earlier: int = 0
    open: int = 0
    of_caller: Sums = field(default_factory=Sums)

    @staticmethod
    def of(
        judge: BaseJudge, verdicts: Verdicts, explained: Explanations, news: News | None = None
    ) -> "Tally":
        traces, batch = verdicts.traces, verdicts.traces.batch
        if news is None:
            alarms, trials = verdicts.anomalies, np.ones(len(batch))
            new_events = NewEvents.of(batch.lengths, traces.steps.new_events(), trials)
        else:
            alarms, trials = news.alarms, news.trials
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
            _detector_sums(judge, verdicts, news),
            int(traces.began_earlier.sum()),
            int(traces.ends.open.sum()) if traces.ends else 0,
        )

    def ranked_reasons(self) -> dict[str, int]:
        return dict(sorted(self.reasons.items(), key=lambda pair: (-pair[1], pair[0])))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(Tally)))


def _detector_sums(judge: BaseJudge, verdicts: Verdicts, news: News | None) -> Sums:
    """What each detector makes of its findings among this run's events."""
    sums = Sums()
    for detector in judge.detectors:
        if findings := verdicts.findings.get(detector.name):
            if news is not None:
                is_new = news.events[findings.odd.events]
                findings = Findings(findings.odd.take(is_new), findings.is_flagged[is_new])
            if (own := detector.sum_up(verdicts.traces.batch, findings, judge.reading)) is not None:
                sums[detector.name] = own
    return sums
