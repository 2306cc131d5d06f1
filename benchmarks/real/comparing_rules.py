"""What each rule of `diff` and `changes` is worth: their false alarms and their power with it switched off.

The samples and graphs of all trials are made once. Each variant then repeats only the tests.
"""

import csv
import pickle
from collections import Counter
from collections.abc import Iterator
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.changes import TOLERANCE, count_hits, scenarios
from benchmarks.cut_cases import as_table
from benchmarks.real.checks import spread
from benchmarks.real.logs import RealLog, real_logs
from benchmarks.real.tables import SHUFFLES
from benchmarks.retuned import retuned
from benchmarks.timing import starts_of, with_waits
from pdfa_spark.inputs.read import open_log
from pdfa_spark.questions.changes.drawing import count_lengths
from pdfa_spark.questions.changes.horizons import Coverage
from pdfa_spark.questions.changes.order import OrderedSample
from pdfa_spark.questions.changes.reading import open_cases
from pdfa_spark.questions.changes.rounds import plan_rounds, search_rounds
from pdfa_spark.questions.changes.search import shortest_stretch
from pdfa_spark.questions.changes.sides import criteria_within
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.compare import FALSE_ALARM_RATE, Criteria, compare
from pdfa_spark.questions.diff.snapshot import Snapshot, pool
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import start_times
from pdfa_spark.traces.wait_bins import waits_of

SKIPPING, SLOWER = 0.3, 3  # the planted changes: the share of cases that skip an event, and a wait's factor
NEAR = 0.05  # a point finds a planted change within this share of the stretch's cases

SMALL_LOG = 100_000  # events; only such logs are also searched whole

DIFF_RULES = {
    "Only new pairs and events, if one side is more open": {"like_open_shares": 1},
    "The error of the count of hidden waits": {"hidden_wait_errors": 0},
    "A wait must change by 5%": {"least_factor": 1},
    "A case weighs at most ten waits": {"most_waits": 10**9},
    "Rare steps and waits are not tested": {"fewest_hits": 0, "fewest_timed_cases": 1},
}
CHANGES_RULES = {
    "Leaving out the doubtful cases at the start": {"most_doubt": 1},
    "Further rounds with shorter horizons": {"shorter_horizons": 0},
    "A longer first horizon where few cases are late": {"few_too_late": 0.5},
    "Later rounds must stand out from known noise": {"over_noise": 0},
    "The check for an export of finished cases": {"doubts_exports": False},
    "Ranking waits by time of day or week": {"fewest_cycles": inf},
    "Ignoring instants": {"longest_instant": 0},
    "Placing a change by its strong cells only": {"leading_share": 0},
}

Outcome = dict[str, tuple[int, int]]  # for some columns of the table, a count and what it is out of


class DiffTrial(NamedTuple):
    column: str
    first: Cohort
    second: Cohort
    criteria: Criteria

    @staticmethod
    def of(column: str, before: Snapshot, after: Snapshot) -> "DiffTrial":
        first, second, pooled = pool(before, after)
        return DiffTrial(column, first, second, Criteria(pooled, FALSE_ALARM_RATE, 1))

    def run(self) -> Outcome:
        return {self.column: (compare(self.first, self.second, self.criteria).p_value <= FALSE_ALARM_RATE, 1)}


class ChangesTrial(NamedTuple):
    column: str
    sample: OrderedSample
    coverage: Coverage | None
    criteria: Criteria
    true: list[int]  # how many cases come before each change
    tolerance: float

    @staticmethod
    def of(column: str, data: object, true: list[int], tolerance: float, **options: object) -> "ChangesTrial":
        with open_cases(data, None, count_lengths, options) as (log, cases, lengths):
            sample, coverage = OrderedSample.draw(cases, lengths, log.is_dated), Coverage.of(log)
        criteria = criteria_within(sample.batch, FALSE_ALARM_RATE, 1)
        return ChangesTrial(column, sample, coverage, criteria, true, tolerance)

    def run(self) -> Outcome:
        rounds = plan_rounds(self.sample.batch, self.coverage)
        searched = np.unique(np.concatenate([followed.rows for followed in rounds]))
        changes = search_rounds(rounds, self.criteria, shortest_stretch(len(searched)))
        if self.column == "At a cut":
            return {self.column: (bool(changes), 1)}
        if self.column == "Points in whole logs":
            return {self.column: (len(changes), 0)}
        found = [self.sample.numbers[change.point.middle] - 1 for change in changes]
        hits = count_hits(found, self.true, self.tolerance)
        return {self.column: (hits, len(self.true)), "False points": (len(found) - hits, 0)}


def planted(log: RealLog, since: int) -> Iterator[RealLog]:
    """Plant each change at the commonest event that follows another, in the cases that start from `since`."""
    with open_log(log.events) as opened:
        cases = Batch.concat(opened.traces.gather())
    has_wait = ~np.isnan(waits := waits_of(cases))
    is_late = start_times(cases) >= since
    is_step = has_wait & (cases.codes == np.bincount(cases.codes[has_wait]).argmax())
    is_step &= np.repeat(is_late, cases.lengths)
    skips = np.repeat(np.random.default_rng(0).random(len(cases)) < SKIPPING, cases.lengths)
    slowed = with_waits(cases, starts_of(cases), np.nan_to_num(waits) * np.where(is_step, SLOWER, 1))
    for changed in cases.only_events(~(is_step & skips)), slowed:
        yield RealLog(log.name, as_table(changed))


def diff_trials(log: RealLog) -> Iterator[DiffTrial]:
    """The comparisons of `checks.diffs_at_cuts`, and a stretch, a month and a week with a planted change."""
    stretches, log = log.stretches, log.shuffled(0)
    is_odd = log.case_numbers % 2 == 1
    one, other = (RealLog(log.name, log.events.filter(rows)) for rows in (is_odd, ~is_odd))
    model, changed = pdfa_spark.learn(one.events, complete=True), list(planted(other, other.times[0]))
    whole = Snapshot.of_model(model, 0)

    def against_whole(column: str, events: pa.Table) -> DiffTrial:
        if not len(events):
            return DiffTrial.of(column, whole, whole)
        with open_log(events, model.reading) as opened:
            return DiffTrial.of(column, whole, Snapshot.of_log(opened, model))

    for stretch in stretches:
        months, weeks = spread(stretch.pieces(30), 4), spread(stretch.pieces(7), 4)
        yield from (against_whole("At a cut", other.cut(period)) for period in [stretch, *months, *weeks])
        yield DiffTrial.of("At a cut", Snapshot.of_model(pdfa_spark.learn(other.cut(stretch)), 0), whole)
        for period in stretch, *months[:1], *weeks[:1]:
            yield from (against_whole("Planted in real logs", each.cut(period)) for each in changed)


def changes_trials(log: RealLog) -> Iterator[ChangesTrial]:
    """The runs of `checks.changes_at_cuts`, and each stretch with a change planted midway or late.

    A small log is also searched as it is. Its true changes are unknown, so its points are only counted.
    """
    if len(log.events) < SMALL_LOG:
        yield ChangesTrial.of("Points in whole logs", log.events, [], 0)
    for stretch in log.stretches:
        yield from (
            ChangesTrial.of("At a cut", log.shuffled(seed).cut(stretch), [], 0) for seed in range(SHUFFLES)
        )
        steady = log.shuffled(0)
        starts = steady.case_starts[(steady.case_starts == steady.times) & stretch.holds(steady.times)]
        for since in np.quantile(starts, [0.5, 0.9]):
            for changed in planted(steady, since):
                trial = ChangesTrial.of("Planted in real logs", changed.cut(stretch), [], 0)
                place = int(np.searchsorted(trial.sample.starts, since))
                yield trial._replace(true=[place], tolerance=NEAR * len(trial.sample.batch))


def labelled_trials(folder: Path) -> Iterator[ChangesTrial]:
    """The published logs with known changes, and one log of each generated scenario."""
    for row in csv.DictReader((folder / "truth.csv").read_text().splitlines()):
        true = [int(place) for place in row["changes"].split()]
        yield ChangesTrial.of("Published", folder / row["file"], true, TOLERANCE, format="lines")
    for _, make, true, tolerance in scenarios():
        yield ChangesTrial.of("Generated", make(0), true, tolerance)


def run_trials(path: Path) -> dict[str, str]:
    found, tried = Counter[str](), Counter[str]()
    for trial in pickle.loads(path.read_bytes()):
        for column, (count, of) in trial.run().items():
            found[column] += count
            tried[column] += of
    return {name: f"{count} of {tried[name]}" if tried[name] else str(count) for name, count in found.items()}


def _ablation(trials: list[DiffTrial] | list[ChangesTrial], rules: dict[str, dict[str, object]]) -> Table:
    with TemporaryDirectory() as folder:
        path = Path(folder, "trials")
        path.write_bytes(pickle.dumps(trials))
        return [
            {"Without": name} | retuned({"questions.comparing": values}, run_trials, path)
            for name, values in ({"(all rules)": {}} | rules).items()
        ]


def _logs(bench: Bench) -> list[RealLog]:
    return real_logs(bench.logs or bench.data / "process", bench.work)


def diff_rules(bench: Bench) -> Table:
    return _ablation([trial for log in _logs(bench) for trial in diff_trials(log)], DIFF_RULES)


def changes_rules(bench: Bench) -> Table:
    trials = [trial for log in _logs(bench) for trial in changes_trials(log)]
    return _ablation([*trials, *labelled_trials(bench.data / "drift")], CHANGES_RULES)
