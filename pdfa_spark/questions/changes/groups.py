"""How groups of whole cases differ, where a column of the input tells each case's group."""

from collections.abc import Mapping
from dataclasses import replace
from operator import attrgetter

import numpy as np

from pdfa_spark.censoring.finding import LONGER_TIME, warn_if_little_used
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.progress import phase
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.questions.changes.drawing import draw
from pdfa_spark.questions.changes.group_sizes import GroupSizes, groups_of
from pdfa_spark.questions.changes.horizons import Coverage, Followed, durations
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
    """Compare each group of the kept `cases` with the largest that has a value."""
    names = sorted(sizes.cases, key=lambda name: (-sizes.cases[name], name))
    chosen = [name for name in names[: TUNING.most_groups] if sizes.cases[name] >= TUNING.fewest_a_side]
    chosen.sort(key=lambda name: name == MISSING)  # the cases with no value are no standard for the others
    contrasts = []
    if len(chosen) > 1:
        rates = {name: TUNING.sample_steps / len(chosen) / sizes.steps[name] for name in chosen}
        with phase("Sampling the cases"):
            sample = draw(cases, sizes.lengths, lambda batch: _by_group(batch, rates, 0.0)).ranked().batch
        with phase("Comparing the groups"):
            contrasts = _contrasts(sample, chosen, Coverage.of(log), false_alarm_rate, top)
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
    sample: Batch, names: list[str], coverage: Coverage | None, false_alarm_rate: float, top: int
) -> list[Contrast]:
    """Compare the first of `names` with each other one that has enough cases. The surest comes first."""
    numbers = _by_group(sample, {name: number for number, name in enumerate(names)}, -1)
    sample = replace(sample, attributes={})
    rows = np.arange(len(sample)) if coverage is None else coverage.seen_from_start(sample)
    warn_if_little_used(len(rows), len(sample), "the start of the input may have cut the others", LONGER_TIME)
    largest, *others = (rows[numbers[rows] == number] for number in range(len(names)))
    if len(largest) < TUNING.fewest_a_side:
        return []
    criteria, contrasts = criteria_within(sample, false_alarm_rate, top), []
    for name, own in zip(names[1:], others, strict=True):
        before, after = _like_for_like(sample, [largest, own], coverage)
        if min(len(before), len(after)) < TUNING.fewest_a_side:
            continue
        found = compare(Cohort.of(before.batch), Cohort.of(after.batch), criteria, len(others))
        if found.p_value <= false_alarm_rate and export_explains(before, after, criteria):
            found = compare(
                Cohort.of(before.quick().batch), Cohort.of(after.quick().batch), criteria, len(others)
            )
        contrasts.append(
            Contrast(
                group=_shown(name),
                against=_shown(names[0]),
                differs=found.p_value <= false_alarm_rate,
                **found,
                cases=[len(before), len(after)],
                horizon=before.horizon or after.horizon,
            )
        )
    return sorted(contrasts, key=attrgetter("p_value"))


def _like_for_like(sample: Batch, sides: list[Array], coverage: Coverage | None) -> list[Followed]:
    """Follow two sets of rows. They share a horizon if the log's end cuts cases, or one is close to it."""
    if coverage is not None and all(map(len, sides)):
        lasting, starts = durations(sample), start_times(sample)
        needed = max(int(np.quantile(lasting[rows], TUNING.group_whole)) for rows in sides)
        possible = min(coverage.longest_horizon(starts[rows], TUNING.group_too_late) for rows in sides)
        if coverage.cuts_at_end or possible < needed:
            return [coverage.follow(sample, rows, min(needed, possible)) for rows in sides]
    return [Followed.whole(sample, rows) for rows in sides]


def _by_group(batch: Batch, values: Mapping[str, float], default: float) -> Array:
    """Look up each case's group in `values`."""
    groups = groups_of(batch)
    return np.array([values.get(name, default) for name in groups.names.to_pylist()])[groups.codes]


def _shown(name: str) -> str | None:
    return None if name == MISSING else name
