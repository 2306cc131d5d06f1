"""How groups of whole cases differ, where a column of the input tells each case's group."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from pdfa_spark.censoring.finding import LONGER_TIME, warn_if_little_used
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.progress import phase
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.questions.changes.drawing import draw
from pdfa_spark.questions.changes.group_sizes import GroupSizes
from pdfa_spark.questions.changes.horizons import Coverage, Followed, durations
from pdfa_spark.questions.changes.matching import dates_differ, effective_size, matched
from pdfa_spark.questions.changes.results import CaseGroup, Contrast, GroupChanges
from pdfa_spark.questions.changes.sides import criteria_within, export_explains
from pdfa_spark.questions.comparing.cohort import Cohort
from pdfa_spark.questions.comparing.compare import compare
from pdfa_spark.questions.comparing.tuning import TUNING
from pdfa_spark.traces.attributes import MISSING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, start_times


def compare_groups(
    log: Log, cases: Dataset[Cases], sizes: GroupSizes, false_alarm_rate: float, top: int
) -> GroupChanges:
    """Compare each group of the kept `cases` with the largest that has a value and cases of its dates."""
    sizes = sizes.banded()
    names = sorted(sizes.cases, key=lambda name: (-sizes.cases[name], name))
    chosen = [name for name in names[: TUNING.most_groups] if sizes.cases[name] >= TUNING.fewest_a_side]
    chosen.sort(key=lambda name: name == MISSING)  # the cases with no value are no standard for the others
    contrasts = []
    if len(chosen) > 1:
        rates = {name: TUNING.sample_steps / len(chosen) / sizes.steps[name] for name in chosen}
        with phase("Sampling the cases"):
            sample = draw(cases, sizes.lengths, lambda batch: sizes.look_up(batch, rates, 0.0)).ranked().batch
        with phase("Comparing the groups"):
            numbers = sizes.look_up(sample, {name: number for number, name in enumerate(chosen)}, -1)
            contrasts = _contrasts(sample, numbers, chosen, log, false_alarm_rate, top)
    compared = {name for contrast in contrasts for name in (contrast.group, contrast.against)}
    return GroupChanges(
        changed=any(contrast.differs for contrast in contrasts) if contrasts else None,
        p_value=contrasts[0].p_value if contrasts else None,
        cases=sizes.cases.total(),
        by=sizes.column,
        groups=[
            CaseGroup(name=_shown(name), cases=sizes.cases[name], compared=_shown(name) in compared)
            for name in names
        ],
        mixed_cases=sizes.mixed,
        contrasts=contrasts,
    )


def _contrasts(
    sample: Batch, numbers: Array, names: list[str], log: Log, false_alarm_rate: float, top: int
) -> list[Contrast]:
    """Compare the groups, whose `numbers` index `names`. The surest contrast comes first."""
    sample, coverage = replace(sample, attributes={}), Coverage.of(log)
    rows = np.arange(len(sample)) if coverage is None else coverage.seen_from_start(sample)
    warn_if_little_used(len(rows), len(sample), "the start of the input may have cut the others", LONGER_TIME)
    groups = [rows[numbers[rows] == number] for number in range(len(names))]
    if len(groups[0]) < TUNING.fewest_a_side:
        return []
    criteria, contrasts = criteria_within(sample, false_alarm_rate, top), []
    starts, done = start_times(sample) if log.is_dated else None, set()
    standards = [number for number, name in enumerate(names) if name != MISSING]
    for own in range(1, len(names)):
        against, sides, dates = _standard(groups, own, standards, starts)
        before, after = _like_for_like(sample, sides, coverage)
        if min(len(before), len(after)) < TUNING.fewest_a_side or (own, against) in done:
            continue
        done.add((against, own))
        found = compare(Cohort.of(before.batch), Cohort.of(after.batch), criteria, len(names) - 1)
        if found.p_value <= false_alarm_rate and export_explains(before, after, criteria):
            found = compare(
                Cohort.of(before.quick().batch), Cohort.of(after.quick().batch), criteria, len(names) - 1
            )
        contrasts.append(
            Contrast(
                group=_shown(names[own]),
                against=_shown(names[against]),
                differs=found.p_value <= false_alarm_rate,
                **found,
                cases=[len(before), len(after)],
                horizon=before.horizon or after.horizon,
                dates=dates,
            )
        )
    return sorted(contrasts, key=attrgetter("p_value"))


def _standard(
    groups: list[Array], own: int, standards: list[int], starts: Array | None
) -> tuple[int, list[Array], str | None]:
    """Choose the group to set one against. Also returns the rows of both, and the `dates` of the contrast."""
    whole = [groups[0], groups[own]]
    if starts is None or not dates_differ(*(starts[rows] for rows in whole)):
        return 0, whole, None if starts is None else "alike"
    pairs = {other: matched(starts, [groups[other], groups[own]]) for other in standards if other != own}
    pairs = {other: sides for other, sides in pairs.items() if min(map(len, sides)) >= TUNING.fewest_a_side}
    if not pairs:
        return 0, whole, "apart"
    enough = TUNING.good_match * max(map(effective_size, pairs.values()))
    return next(
        (other, sides, "matched") for other, sides in pairs.items() if effective_size(sides) >= enough
    )


def _like_for_like(sample: Batch, sides: list[Array], coverage: Coverage | None) -> list[Followed]:
    """Follow two sets of rows. They share a horizon if the log's end cuts cases, or one is close to it."""
    if coverage is not None and all(map(len, sides)):
        lasting, starts = durations(sample), start_times(sample)
        needed = max(int(np.quantile(lasting[rows], TUNING.group_whole)) for rows in sides)
        possible = min(coverage.longest_horizon(starts[rows], TUNING.group_too_late) for rows in sides)
        if coverage.cuts_at_end or possible < needed:
            return [coverage.follow(sample, rows, min(needed, possible)) for rows in sides]
    return [Followed.whole(sample, rows) for rows in sides]


def _shown(name: str) -> str | None:
    return None if name == MISSING else name
