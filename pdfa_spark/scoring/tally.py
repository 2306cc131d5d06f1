"""What the summary of a run needs to know of its verdicts, summed over batches."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.accepting import Review
from pdfa_spark.detectors.causes import NEW_EVENT, phrase
from pdfa_spark.detectors.detector import Counted, Findings, Traces
from pdfa_spark.detectors.verdicts import BaseJudge, Verdicts
from pdfa_spark.scoring.causes import CaseCounts
from pdfa_spark.scoring.run_verdict import NewEvents
from pdfa_spark.scoring.scores import case_names
from pdfa_spark.traces.alphabet import UNKNOWN
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.traces.cases import Cases
from pdfa_spark.traces.identity import Digests


class News(NamedTuple):
    """What a run adds to traces that earlier runs judged in part. Only this counts toward its verdict."""

    events: Array  # for each event, whether it is of this run's input
    alarms: Array  # for each trace, whether it is flagged for the first time
    trials: Array  # for each trace, the share that it had of one chance of a false alarm

    def has_steps(self, batch: Batch, owners: Array, places: Array) -> Array:
        """Whether each of these steps is of this run: its event is new, or it is the case's end."""
        return np.asarray(
            (places == batch.lengths[owners]) | np.append(self.events, False)[batch.offsets[owners] + places]
        )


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
    accepted_anomalies: int = 0  # those whose causes are all accepted
    causes: CaseCounts = CaseCounts()  # of the alarms
    accepted_causes: CaseCounts = CaseCounts()
    new_events: NewEvents = NewEvents()  # but for the accepted ones
    new_kinds: CaseCounts = CaseCounts()  # by the name of the event
    accepted_kinds: CaseCounts = CaseCounts()
    digests: Digests = Digests()  # to recognise the training log
    of_detectors: Sums = field(default_factory=Sums)
    began_earlier: int = 0
    open: int = 0
    of_caller: Sums = field(default_factory=Sums)

    @staticmethod
    def of(judge: BaseJudge, verdicts: Verdicts, reviewed: Review, news: News | None = None) -> "Tally":
        traces, batch = verdicts.traces, verdicts.traces.batch
        explained, is_accepted, met = reviewed
        counting, ids = verdicts.anomalies & ~is_accepted, case_names(batch)
        alarms = np.flatnonzero(news.alarms if news else counting)
        trials = news.trials if news else np.ones(len(batch))
        is_met_now = news.has_steps(batch, met.owners, met.places) if news else np.ones(len(met.owners), bool)
        reasons = explained.reasons.take(alarms).value_counts().to_pylist()
        return Tally(
            traces=len(batch),
            trials=float(np.sum(np.round(trials * 1024)) / 1024),  # fixed point: the same in any order
            reasons=Counter({row["values"]: row["counts"] for row in reasons}),
            earlier_alarms=int(counting.sum()) - len(alarms),
            accepted_anomalies=int(is_accepted[np.unique(met.owners[is_met_now])].sum()),
            causes=CaseCounts.of(explained.causes.take(alarms), alarms, ids),
            accepted_causes=CaseCounts.of(met.causes.filter(is_met_now), met.owners[is_met_now], ids),
            digests=Digests.of(Cases.of(batch)),
            of_detectors=_detector_sums(judge, verdicts, Counted(news.events if news else None, is_accepted)),
            began_earlier=int(traces.began_earlier.sum()),
            open=int(traces.ends.open.sum()) if traces.ends else 0,
            **_new_events(judge, traces, ids, news),
        )

    def ranked_reasons(self) -> dict[str, int]:
        return dict(sorted(self.reasons.items(), key=lambda pair: (-pair[1], pair[0])))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(Tally)))


def _new_events(judge: BaseJudge, traces: Traces, ids: pa.Array, news: News | None) -> dict[str, Any]:
    """The fields of a `Tally` that count this run's events of kinds that the model never saw."""
    batch, events = traces.batch, np.flatnonzero(traces.steps.symbols == UNKNOWN)
    lengths, is_counted = batch.lengths, np.ones(len(batch), bool)
    if news:
        events, lengths = events[news.events[events]], np.diff(offsets_of(news.events)[batch.offsets])
        is_counted = lengths > 0
    owners = np.searchsorted(batch.offsets, events, side="right") - 1
    names = batch.names.take(batch.codes[events])
    is_accepted = judge.accepted.covers(
        phrase(NEW_EVENT, names), traces, owners, events - batch.offsets[owners]
    )
    return {
        "new_events": NewEvents.of(
            lengths, np.bincount(owners[~is_accepted], minlength=len(batch)), is_counted
        ),
        "new_kinds": CaseCounts.of(names.filter(~is_accepted), owners[~is_accepted], ids),
        "accepted_kinds": CaseCounts.of(names.filter(is_accepted), owners[is_accepted], ids),
    }


def _detector_sums(judge: BaseJudge, verdicts: Verdicts, counted: Counted) -> Sums:
    """What each detector makes of its findings among this run's events."""
    sums = Sums()
    for detector in judge.detectors:
        if findings := verdicts.findings.get(detector.name):
            if counted.is_new is not None:
                is_new = counted.is_new[findings.odd.events]
                findings = Findings(findings.odd.take(is_new), findings.is_flagged[is_new])
            own = detector.sum_up(verdicts.traces, findings, counted, judge.reading)
            if own is not None:
                sums[detector.name] = own
    return sums
