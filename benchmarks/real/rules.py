"""What each rule outside the learner is worth on real logs: the product without it, beside the default."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.bench import Bench, Table
from benchmarks.real import measures
from benchmarks.real.logs import real_logs
from benchmarks.real.measures import Figures
from benchmarks.repairs import DIRTY_LOGS
from benchmarks.retuned import Changes, retuned

Measure = Callable[..., Figures]

NEVER = 10**9
LEAST_SHOWN = 0.02  # a figure is listed if it moves by this share of itself on some log
ON_DIRTY_LOGS = measures.audited_slips, measures.wrong_values, measures.repairs


class Rule(NamedTuple):
    name: str
    measures: Sequence[Measure]
    off: Changes


def rule(name: str, package: str, *by: Measure, **values: Any) -> Rule:
    return Rule(name, by, {package: values})


ORDER = measures.detection, measures.blocks
CUTS = (measures.cut_logs,)
RULES = [
    rule("Slack in calibration", "detectors", *ORDER, slack=0.0),
    rule("Least spread of a statistic", "detectors", *ORDER, least_spread=1e-6),
    rule("Padding of the mean", "detectors", *ORDER, least_padding=1.0, padding_share=0.0),
    rule("Discount of late surprises", "detectors", *ORDER, measures.long_visits, discount_bits=0.0),
    rule("Shrinking a long trace's mean", "detectors", *ORDER, measures.long_visits, long_trace=1e9),
    rule("Its limit", "detectors", *ORDER, most_step_discount=1e9),
    rule("Recovery after an odd event", "detectors", measures.repairs, max_recoveries=0),
    rule(
        "Audit: rare by standard errors",
        "detectors",
        measures.audited_slips,
        standard_errors=1e9,
    ),
    rule("Audit: rare beside the slips", "detectors", measures.audited_slips, slip_multiple=0.0),
    rule("Audit: lower odds if dirty", "detectors", measures.audited_slips, odds_times_share=1e9),
    rule("Audit: noise as a slip", "detectors.order", measures.audited_slips, noise_odds=1e-300),
    rule("Repairs: smaller edits first", "detectors.order", measures.repairs, nats_per_event=0.0),
    rule(
        "Audit: values of other events", "detectors.attributes", measures.audited_slips, times_elsewhere=NEVER
    ),
    rule("Audit: a gap to the usual values", "detectors.attributes", measures.audited_slips, gap=1),
    rule("Audit: a value's own count", "detectors.attributes", measures.audited_slips, own_count=1e-9),
    rule("Values at home", "detectors.attributes", measures.wrong_values, home_cases=NEVER),
    rule("Discount of fast steps", "detectors.waits", measures.detection, fast_discount=0.0),
    rule("Discount of late waits", "detectors.waits", measures.detection, discount_bits=0.0),
    rule("Its limit", "detectors.waits", measures.detection, most_discount=1e9),
    rule(
        "Less weight for long cases",
        "detectors.waits",
        measures.detection,
        measures.time_left,
        full_weight_events=NEVER,
    ),
    rule("Making up for unseen waits", "detectors.waits", measures.cut_waits, well_shown=1.0),
    rule(
        "Leaving late cases out of the time left",
        "detectors.waits",
        measures.cut_waits,
        measures.time_left,
        most_left_out=0.0,
    ),
    rule(
        "Favouring recent cases", "detectors.waits", measures.cut_waits, measures.time_left, half_life=np.inf
    ),
    rule(
        "Choosing the weighting",
        "detectors.waits",
        measures.cut_waits,
        measures.time_left,
        clearly_better=0.0,
    ),
    rule("Audit: a least margin for waits", "detectors.waits", measures.audited_waits, least_doublings=0.0),
    rule("Audit: higher limits for long cases", "detectors.waits", measures.audited_waits, short_case=NEVER),
    rule("Edges where events thin out", "traces", *CUTS, thin_rates=(1 / 256,)),
    rule("Edges that cut fewer cases", "censoring", *CUTS, cut_shares=(1.0,)),
    rule("No excuse among faulty cases", "censoring", *CUTS, most_faulty=1.0),
    rule("Cost of crossing an edge", "censoring", *CUTS, crossing_cost=0.0),
    rule("Contexts in the curves", "censoring", *CUTS, most_contexts=0),
    rule("Pending traces", "learning.updates", measures.updates, pending_divisor=NEVER),
    rule("Deciding thin merges again", "learning.updates", measures.updates, settled_traces=0),
]


def on_each_log(measure: Measure, data: Path, logs: Path, work: Path) -> dict[str, Figures]:
    logging.getLogger("pdfa_spark").setLevel(logging.ERROR)
    if measure is measures.blocks:
        return {f"split {split}": measure(data / "hdfs", split) for split in range(5)}
    if measure is measures.long_visits:
        return {"FIFA": measure(data / "clicks")}
    if measure in ON_DIRTY_LOGS:
        return {name: measure(data / "dirty", name) for name in DIRTY_LOGS}
    return {log.name: measure(measures.thinned(log)) for log in real_logs(logs, work)}


def rules(bench: Bench) -> Table:
    """Each figure that a rule moves, as the mean over the logs, with the rule and without it."""
    places = bench.data, bench.logs or bench.data / "process", bench.work
    default, table = cache(lambda measure: on_each_log(measure, *places)), []
    for name, own, off in RULES:
        moved = [
            each
            for measure in own
            for each in _moved(default(measure), retuned(off, on_each_log, measure, *places))
        ]
        table.append({"Rule": name, "With it, and without (%)": "; ".join(moved) or "nothing moves"})
    return table


def _moved(default: dict[str, Figures], without: dict[str, Figures]) -> list[str]:
    moved = []
    for figure in next(iter(default.values())):
        old, new = (np.array([own[figure] for own in each.values()]) for each in (default, without))
        if abs(new.mean() - old.mean()) > LEAST_SHOWN * abs(old.mean()) / len(old):
            moved.append(f"{figure} {old.mean():.2f}, {new.mean():.2f}")
    return moved
