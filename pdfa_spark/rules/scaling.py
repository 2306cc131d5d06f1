"""Scaling expected chances until they fit the counts in each group of steps: proportional fitting."""

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.rules.tuning import TUNING


def scaled(chances: Array, ratios: Array) -> Array:
    """Multiply the chances of each step by `ratios`, and make them sum to 1 again."""
    chances = chances * ratios
    return np.asarray(chances / (chances.sum(axis=1, keepdims=True) + 1e-300))


@kernel
def _sum_scaled(groups: Array, chances: Array, ratios: Array, sums: Array) -> None:
    for row in range(len(groups)):
        group, total = groups[row], 1e-300
        if group < len(ratios):
            for each in range(ratios.shape[1]):
                total += chances[row, each] * ratios[group, each]
            for each in range(ratios.shape[1]):
                sums[group, each] += chances[row, each] * (1 / total)


@kernel
def _scale(groups: Array, chances: Array, ratios: Array) -> None:
    for row in range(len(groups)):
        group, total = groups[row], 1e-300
        if group < len(ratios):
            for each in range(ratios.shape[1]):
                chances[row, each] *= ratios[group, each]
                total += chances[row, each]
            for each in range(ratios.shape[1]):
                chances[row, each] *= 1 / total


def scale_to_counts(chances: Array, classes: Array, groups: Array, count: int) -> Array:
    """Scale `chances` in place, so that they fit the `classes` observed in each of `count` groups.

    Steps of a later group stay as they are. Returns the ratio of each group and class, under a Gamma prior.
    """
    groups, width = groups.astype(np.int32), chances.shape[1]
    observed = np.bincount(groups * width + classes, minlength=count * width)[: count * width]
    observed, ratios = observed.reshape(count, width), np.ones((count, width))
    for _ in range(TUNING.fitting_rounds):
        sums = np.zeros((count, width))
        _sum_scaled(groups, chances, ratios, sums)
        before, ratios = ratios, (observed + TUNING.prior) / (sums + TUNING.prior)
        if np.abs(ratios / before - 1).max() < TUNING.settled:
            break
    _scale(groups, chances, ratios)
    return ratios
