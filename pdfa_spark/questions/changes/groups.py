"""How groups of whole cases differ, where a column of the input tells each case's group."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.censoring.finding import LONGER_TIME, warn_if_little_used
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import phase
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.questions.changes.contrast import FEWEST_A_SIDE, Contrast
from pdfa_spark.questions.changes.drawing import SAMPLE_STEPS, Size, draw, kept_steps
from pdfa_spark.questions.changes.horizons import Followed, Window, durations
from pdfa_spark.traces.attributes import MISSING, Values
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, start_times

MOST_VALUES = 1000
MOST_GROUPS = 20  # only the largest are compared
# A horizon need be no longer than most cases, and is too long for at most a quarter of a group.
MOST_CASES, MOST_TOO_LATE = 0.95, 0.25

Row = dict[str, Any]


def compare_groups(cases: Dataset[Cases], column: str, log: Log, false_alarm_rate: float, top: int) -> Row:
    """Each group against the largest that has a value. `docs/changes.md` lists the keys."""
    with phase("Counting the groups"):
        census = Census.take(cases, column)
        size, window = Size.of(cases), Window.of(log, cases)
    names = sorted(census.cases, key=lambda name: (-census.cases[name], name))
    chosen = [name for name in names[:MOST_GROUPS] if census.cases[name] >= FEWEST_A_SIDE]
    chosen.sort(key=lambda name: name == MISSING)  # the cases with no value are no standard for the others
    contrasts = []
    if len(chosen) > 1:
        rates = {name: SAMPLE_STEPS / len(chosen) / census.steps[name] for name in chosen}
        with phase("Sampling the cases"):
            drawn = draw(cases, size, lambda batch: _by_group(batch, rates, 0.0))
            sample = drawn.batch.take(np.argsort(drawn.chances))
        with phase("Comparing the groups"):
            contrasts = _contrasts(sample, chosen, window, false_alarm_rate, top)
    compared = {row[key] for row in contrasts for key in ("group", "against")}
    return {
        "changed": any(row["differs"] for row in contrasts) if contrasts else None,
        "p_value": contrasts[0]["p_value"] if contrasts else None,
        "cases": size.cases,
        "by": column,
        "groups": [
            {"name": _shown(name), "cases": census.cases[name], "compared": _shown(name) in compared}
            for name in names
        ],
        "mixed_cases": census.mixed,
        "contrasts": contrasts,
    }


def _contrasts(sample: Batch, names: list[str], window: Window | None, rate: float, top: int) -> list[Row]:
    """The first group against each other one that has enough cases to compare, surest difference first."""
    numbers = _by_group(sample, {name: number for number, name in enumerate(names)}, -1)
    sample = replace(sample, attributes={})
    rows = np.arange(len(sample)) if window is None else window.seen_from_start(sample)
    warn_if_little_used(len(rows), len(sample), "the start of the input may have cut the others", LONGER_TIME)
    largest, *others = (rows[numbers[rows] == number] for number in range(len(names)))
    if len(largest) < FEWEST_A_SIDE:
        return []
    contrast, contrasts = Contrast.within(sample, rate, top), []
    for name, own in zip(names[1:], others, strict=True):
        before, after = _like_for_like(sample, [largest, own], window)
        if min(len(before), len(after)) >= FEWEST_A_SIDE:
            found = contrast(before, after, len(others))
            if found["p_value"] <= rate and contrast.export_explains(before, after):
                found = contrast(before.quick(), after.quick(), len(others))
            contrasts.append(
                {
                    "group": _shown(name),
                    "against": _shown(names[0]),
                    "differs": found["p_value"] <= rate,
                    **found,
                    "cases": [len(before), len(after)],
                    "horizon": before.horizon or after.horizon,
                }
            )
    return sorted(contrasts, key=lambda row: row["p_value"])


def _like_for_like(sample: Batch, sides: list[Array], window: Window | None) -> list[Followed]:
    """Two sets of rows. They share a horizon if the log's end cuts cases, or if one set is close to it."""
    if window is not None and all(map(len, sides)):
        needed = max(int(np.quantile(durations(sample)[rows], MOST_CASES)) for rows in sides)
        possible = min(window.horizon_without(start_times(sample)[rows], MOST_TOO_LATE) for rows in sides)
        if window.cuts_at_end or possible < needed:
            return [window.follow(sample, rows, min(needed, possible)) for rows in sides]
    return [Followed.whole(sample, rows) for rows in sides]


def _by_group(batch: Batch, values: Mapping[str, float], default: float) -> Array:
    """For each case, the value that its group has here."""
    groups = groups_of(batch)
    return np.array([values.get(name, default) for name in groups.names.to_pylist()])[groups.codes]


def _shown(name: str) -> str | None:
    return None if name == MISSING else name


def groups_of(batch: Batch) -> Values:
    """For each case, the first value of its one attribute that is not missing."""
    [values] = batch.attributes.values()
    values = Values.concat([values, Values.of(pa.array([MISSING]))])  # as one event more
    filled = np.flatnonzero(values.codes != values.codes[-1])
    firsts = np.append(filled, len(batch.codes))[np.searchsorted(filled, batch.offsets[:-1])]
    return values.take(np.where(firsts < batch.offsets[1:], firsts, -1)).trimmed()


class Census(NamedTuple):
    """The size of each group."""

    cases: Counter[str]
    steps: Counter[str]
    mixed: int  # cases with more than one value

    @staticmethod
    def take(cases: Dataset[Cases], column: str) -> "Census":
        """It takes one pass, which stops as soon as there are too many groups."""

        def checked(census: Census) -> Census:
            _check_count(len(census.cases), column)
            return census

        def of_batch(own: Cases) -> Census:
            batch, groups = own.batch, groups_of(own.batch)
            _check_count(len(groups.names), column)
            names = groups.names.to_pylist()
            sizes = (
                np.bincount(groups.codes),
                np.bincount(groups.codes, kept_steps(batch.lengths)).astype(int),
            )
            counts, steps = (Counter(dict(zip(names, each.tolist(), strict=True))) for each in sizes)
            return Census(counts, steps, _count_mixed(batch))

        census = cases.map(of_batch).fold(lambda left, right: checked(Census(*map(add, left, right))))
        return census or Census(Counter(), Counter(), 0)


def _check_count(groups: int, column: str) -> None:
    if groups > MOST_VALUES:
        raise InputError(
            f'The column "{column}" has more than {MOST_VALUES:,} values, which are too many to compare. '
            "Give --by a column with few values, such as a region, or pick some with --cases-where."
        )


def _count_mixed(batch: Batch) -> int:
    [values] = batch.attributes.values()
    is_filled = np.array([name != MISSING for name in values.names.to_pylist()], bool)[values.codes]
    owners, codes = np.repeat(np.arange(len(batch)), batch.lengths)[is_filled], values.codes[is_filled]
    return len(np.unique(owners[1:][(owners[1:] == owners[:-1]) & (codes[1:] != codes[:-1])]))
