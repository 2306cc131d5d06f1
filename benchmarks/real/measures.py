"""The figures by which a rule is judged. Each function measures one job on one log, in percent."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pdfa_spark
from benchmarks import hdfs, verdicts
from benchmarks.attributes import outcomes_of_values
from benchmarks.audit import RATES, dirty_f1
from benchmarks.real import checks
from benchmarks.real.logs import RealLog
from benchmarks.repairs import labelled_outcomes, plant
from benchmarks.time_left import accuracy
from benchmarks.timing import scrambled, stretched
from pdfa_spark.inputs.read import open_log
from pdfa_spark.traces.batch import Batch

Figures = dict[str, float]

MOST_CASES = 15_000  # of a larger log, an even share is measured
UPDATES = 8


def thinned(log: RealLog) -> RealLog:
    stride = 1 + log.case_numbers.max() // MOST_CASES
    return RealLog(log.name, log.events.filter(log.case_numbers % stride == 0))


def cases_of(events: pa.Table) -> Batch:
    with open_log(events) as log:
        return replace(Batch.concat(log.traces.gather()), cases=None)


def _flagged(model: pdfa_spark.Pdfa, cases: object) -> float:
    return 100 * float(np.mean(model.score(cases, complete=True)["anomaly"]))


def detection(log: RealLog) -> Figures:
    """Held-out cases that are flagged as they are, and with a planted fault."""
    seen, held_out = log.split()
    model, cases, random = pdfa_spark.learn(seen.events), cases_of(held_out.events), np.random.default_rng(0)
    traces, events = cases.events().to_pylist(), list(model.automaton.alphabet.events)
    slips = [slip[0] for trace in traces if (slip := plant(trace, events, random))]
    rows = model.score(held_out.events)  # some real cases are still open, so these are not `complete`
    alarms, lengths = 100 * rows["anomaly"].to_numpy(), rows["length"].to_numpy()
    return {
        "false alarms": alarms.mean(),
        "false alarms among long cases": alarms[lengths >= np.quantile(lengths, 0.9)].mean(),
        "slips found": _flagged(model, slips),
        "shuffled cases found": _flagged(model, scrambled(cases, random.permutation(len(cases.codes)))),
        "slow steps found": _flagged(model, stretched(cases, 100, 0)[0]),
        "fast steps found": _flagged(model, stretched(cases, 1 / 100, 0)[0]),
    }


def cut_logs(log: RealLog) -> Figures:
    """What the model of a stretch loses in bits, and what it flags of held-out stretches, weeks and days."""
    alarms = [checks.fragment_alarms(log, stretch, most_pieces=12) for stretch in log.stretches]
    total = sum((each for by_period in alarms for each in by_period.values()), checks.Alarms())
    strays = checks.moved_by_strays(log, log.stretches[0], 0.05, most_pieces=2)
    return {
        "excess bits": 100 * float(np.mean([checks.bits_ratio(log, each) - 1 for each in log.stretches])),
        "fragments flagged": 100 * total.flagged / total.cases,
        "verdicts moved by strays": 100 * strays.found / strays.tried,
    }


def cut_waits(log: RealLog) -> Figures:
    """What the model of a stretch flags of held-out whole cases, and its error in their time left."""
    (seen, held_out), rows = log.split(), []
    for stretch in log.stretches:
        model, cases = pdfa_spark.learn(seen.cut(stretch)), cases_of(held_out.whole_cases(stretch))
        rows.append(
            [_flagged(model, cases), _flagged(model, stretched(cases, 100, 0)[0]), *_errors(model, cases)]
        )
    names = "false alarms", "slow steps found", "error of time left", "in the 80% range"
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))


def time_left(log: RealLog) -> Figures:
    """The error on the latest fifth of the cases."""
    is_late = log.case_numbers >= 0.8 * log.case_numbers.max()
    model, cases = pdfa_spark.learn(log.events.filter(~is_late)), cases_of(log.events.filter(is_late))
    return dict(zip(("error of time left", "in the 80% range"), _errors(model, cases), strict=True))


def _errors(model: pdfa_spark.Pdfa, cases: Batch) -> tuple[float, float]:
    """The mean error as a share of the mean duration, and the share of true times in the 80% range."""
    days = np.mean(cases.times[cases.offsets[1:] - 1] - cases.times[cases.offsets[:-1]]) / 86_400e6
    error, held = accuracy(model, cases)
    return 100 * error / days, 100 * held


def updates(log: RealLog) -> Figures:
    """A model that learned the log in several updates, against one that learned it at once."""
    (seen, held_out), model = log.split(), None
    parts = seen.case_numbers * UPDATES // (seen.case_numbers.max() + 1)
    budget = max(1000, len(seen.events) // 20)  # so that the model cannot keep every trace
    for part in range(UPDATES):
        model = pdfa_spark.learn(
            seen.events.filter(parts == part), from_model=model, budget=budget, complete=True
        )
    at_once = pdfa_spark.learn(seen.events, budget=budget, complete=True)
    return {
        "excess bits": 100
        * (checks.bits(model, held_out.events) / checks.bits(at_once, held_out.events) - 1),
        "false alarms": _flagged(model, held_out.events),
    }


def audited_waits(log: RealLog) -> Figures:
    """An audit of the log with one wait in every twentieth case made 100 times as long."""
    cases = cases_of(log.events)
    is_slow = (np.arange(len(cases)) % 20 == 0) & (cases.lengths > 1)
    slow = stretched(cases.take(np.flatnonzero(is_slow)), 100, 0)[0]
    rows = pdfa_spark.audit(Batch.concat([slow, cases.take(np.flatnonzero(~is_slow))]), complete=True)
    is_planted = np.asarray(rows["case"].cast(pa.int64())) <= len(slow)
    by_time = np.asarray(pc.match_substring(rows["flagged_by"].fill_null(""), "time"))
    return {
        "slow steps found": 100 * by_time[is_planted].mean(),
        "others called slow": 100 * by_time[~is_planted].mean(),
    }


def audited_slips(folder: Path, name: str) -> Figures:
    """The F1 of an audit of a labelled dirty log, over its three rates of slips."""
    return {"F1": 100 * float(np.mean([dirty_f1(folder, name, rate)[0] for rate in RATES]))}


def wrong_values(folder: Path, name: str) -> Figures:
    outcome = outcomes_of_values(folder, name)[0]
    return {"wrong values found": 100 * outcome.found, "false alarms": 100 * outcome.false_alarms}


def repairs(folder: Path, name: str) -> Figures:
    """The share of labelled slips whose repair is the labelled one."""
    return {"right repairs": 100 * float(labelled_outcomes(folder, name)["All"])}


def long_visits(folder: Path) -> Figures:
    """False alarms on FIFA's clicks, whose longest visits are far longer than the usual one."""
    seen, held_out = verdicts.split(verdicts.read(folder / "FIFA.dat", format="lines"), 0)
    rows = pdfa_spark.learn(seen).score(held_out, false_alarm_rate=0.01)
    alarms, lengths = 100 * rows["anomaly"].to_numpy(), rows["length"].to_numpy()
    return {"false alarms among FIFA's longest visits": alarms[lengths >= np.quantile(lengths, 0.99)].mean()}


def blocks(folder: Path, split: int) -> Figures:
    """HDFS with no option, on one split."""
    return {"F1 on HDFS": 100 * hdfs.measure(folder, split).default_f1}
