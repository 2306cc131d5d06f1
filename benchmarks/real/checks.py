"""The checks of the real-log bench. Each takes one log and a stretch of it, and gives what it measured."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pdfa_spark
from benchmarks.real.logs import Period, RealLog, moment
from pdfa_spark.pdfa import Pdfa
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.views import Views

REFUSED = 10.0  # the ratio of bits that a refusal counts as


class Share(NamedTuple):
    found: int
    tried: int


def bits(model: Pdfa, whole_cases: pa.Table) -> float:
    return model.evaluate(whole_cases, complete=True)["bits_per_event"]


def bits_ratio(log: RealLog, stretch: Period, with_state: bool = False) -> float:
    """The held-out bits of a stretch's model, over those of a model of the whole cases that began in it."""
    seen, held_out = log.split()
    with TemporaryDirectory() as folder:
        options = {"state": folder, "now": moment(stretch.stop)} if with_state else {}
        try:
            model = pdfa_spark.learn(seen.cut(stretch), **options)
        except pdfa_spark.InputError:
            return REFUSED
    ideal, unseen = pdfa_spark.learn(seen.whole_cases(stretch), complete=True), held_out.whole_cases(stretch)
    return bits(model, unseen) / bits(ideal, unseen)


@dataclass(frozen=True)
class Alarms:
    flagged: int = 0
    cases: int = 0
    expected: float = 0.0  # at the model's false-alarm rate

    @staticmethod
    def of(model: Pdfa, events: pa.Table) -> "Alarms":
        flags = model.score(events, allow_empty=True)["anomaly"].to_numpy()
        return Alarms(int(flags.sum()), len(flags), len(flags) * model.summary["false_alarm_rate"])

    def __add__(self, other: "Alarms") -> "Alarms":
        return Alarms(self.flagged + other.flagged, self.cases + other.cases, self.expected + other.expected)


def spread(periods: list[Period], most: int) -> list[Period]:
    return periods[:: max(1, len(periods) // most)][:most]


def fragment_alarms(log: RealLog, stretch: Period, most_pieces: int = 100) -> dict[str, Alarms]:
    """The held-out fragments that a stretch's model flags: in all of it, and in single weeks and days."""
    seen, held_out = log.split()
    model = pdfa_spark.learn(seen.cut(stretch))
    periods = {"stretch": [stretch], "week": stretch.pieces(7), "day": stretch.pieces(1)}
    return {
        name: sum((Alarms.of(model, held_out.cut(each)) for each in spread(own, most_pieces)), Alarms())
        for name, own in periods.items()
    }


def moved_by_strays(log: RealLog, stretch: Period, share: float, most_pieces: int = 6) -> Share:
    """How many other verdicts change when a stretch, a week or a day gets late rows, or early ones.

    They are rows of the log itself, from up to three times the length of the input before or after it.
    """
    model, random = pdfa_spark.learn(log.cut(stretch)), np.random.default_rng(0)
    moved = compared = 0
    for period in [stretch, *spread(stretch.pieces(7), most_pieces), *spread(stretch.pieces(1), most_pieces)]:
        events, reach = log.cut(period), 3 * (period.stop - period.start)
        if share * len(events) < 1:
            continue
        plain = _flags(model.score(events))
        for outside in Period(period.start - reach, period.start), Period(period.stop, period.stop + reach):
            rows = log.cut(outside)
            strays = rows.take(np.sort(random.permutation(len(rows))[: int(share * len(events))]))
            found = _flags(model.score(pa.concat_tables([events, strays]).sort_by("time")))
            others = plain.keys() - set(strays["case"].to_pylist())
            moved, compared = (
                moved + sum(plain[case] != found[case] for case in others),
                compared + len(others),
            )
    return Share(moved, compared)


def _flags(scores: pa.Table) -> dict[str, bool]:
    return dict(zip(scores["case"].to_pylist(), scores["anomaly"].to_pylist(), strict=True))


class Nights(NamedTuple):
    bits_ratio: float  # of the last model, to that of one run on all the events
    other_verdicts: Share  # last verdicts of the first model that differ from those of one run by it
    pages: Share  # runs that fail --fail-on-excess


def nights(log: RealLog, stretch: Period, runs: int = 30) -> Nights:
    """The nightly recipe, with a stretch as its history. So many runs cover the next tenth of the log."""
    seen, held_out = log.split()
    stop = int(seen.times[seen.times.searchsorted(stretch.stop) + len(seen.times) // 10])
    periods = map(Period._make, pairwise(np.linspace(stretch.stop, stop, runs + 1).astype(np.int64).tolist()))
    with TemporaryDirectory() as name:
        folder, history, now = Path(name), seen.cut(stretch), moment(stretch.stop)
        model = first = pdfa_spark.learn(history, state=folder / "learn", now=now)
        model.score(history, state=folder / "score", now=now)
        last_verdicts, pages = _flags(first.score(history, state=folder / "frozen", now=now)), 0
        for period in periods:
            events, options = seen.cut(period), {"now": moment(period.stop), "allow_empty": True}
            pages += model.check(events, state=folder / "score", **options).verdict == "abnormal"
            model = pdfa_spark.learn(events, from_model=model, state=folder / "learn", **options)
            last_verdicts |= _flags(first.score(events, state=folder / "frozen", **options))

    everything = Period(stretch.start, stop)
    at_once, unseen = (
        _flags(first.score(seen.cut(everything), now=moment(stop))),
        held_out.whole_cases(everything),
    )
    return Nights(
        bits(model, unseen) / bits(pdfa_spark.learn(seen.cut(everything)), unseen),
        Share(sum(last_verdicts[case] != flag for case, flag in at_once.items()), len(at_once)),
        Share(pages, runs),
    )


def changes_at_cuts(log: RealLog, stretch: Period, seed: int = 0) -> Share:
    """Whether `changes` finds any in a stretch, once the log's cases have been shuffled in time."""
    return Share(bool(pdfa_spark.changes(log.shuffled(seed).cut(stretch))["changes"]), 1)


def wrong_counts(events: pa.Table) -> Share:
    """How many counts of `analyze` and of the report differ from plain counts of the log."""
    model, traces = pdfa_spark.learn(events), pdfa_spark.read_traces(events)["events"].to_pylist()
    journeys, endings = Counter(map(tuple, traces)), Counter(trace[-1] for trace in traces)
    pairs = Counter(pair for trace in traces for pair in pairwise(trace))
    told, view = model.analyze(top=100, states=0), Views.of(TrainingLog.of(model)).by_name["events"]
    names = model.automaton.alphabet.names.take(view.graph.symbols).to_pylist()
    drawn = dict(zip(names, view.figures.boxes.counts.tolist(), strict=True))
    are_right = [
        *(row["cases"] == journeys[tuple(row["events"])] for row in told["journeys"]),
        *(round(row["share"] * len(traces)) == endings[row["event"]] for row in told["endings"]),
        *(row["count"] == pairs[row["previous"], row["event"]] for row in told["costliest_steps"]),
        *(drawn.get(row["values"]) == row["counts"] for row in pc.value_counts(events["event"]).to_pylist()),
    ]
    return Share(are_right.count(False), len(are_right))


def diffs_at_cuts(log: RealLog, stretch: Period, seed: int = 0, most_pieces: int = 4) -> Share:
    """How often `diff` calls a cut a change, in a log whose cases were shuffled in time.

    Whole cases are compared with others in a stretch, its months and its weeks, and with a stretch's model.
    """
    log = log.shuffled(seed)
    is_odd = log.case_numbers % 2 == 1
    one, other = (RealLog(log.name, log.events.filter(rows)) for rows in (is_odd, ~is_odd))
    whole = pdfa_spark.learn(one.events, complete=True)
    periods = [stretch, *spread(stretch.pieces(30), most_pieces), *spread(stretch.pieces(7), most_pieces)]
    found = [whole.diff(other.cut(period), allow_empty=True) for period in periods]
    found.append(pdfa_spark.learn(other.cut(stretch)).diff(whole))
    return Share(sum(each["changed"] for each in found), len(found))
