"""Matching two groups of cases by date, so that a change of process does not pass for their difference."""

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.questions.comparing.tuning import TUNING


def dates_differ(one: Array, other: Array) -> bool:
    """Whether two sets of start times differ by more than chance, by the test of Kolmogorov and Smirnov."""
    if not (len(one) and len(other)):
        return False
    times = np.concatenate([one, other])
    shares = [np.searchsorted(np.sort(own), times, "right") / len(own) for own in (one, other)]
    nats = 2 * np.abs(shares[0] - shares[1]).max() ** 2 * effective_size([one, other])
    return bool(2 * np.exp(-nats) < TUNING.other_dates)


def effective_size(sides: list[Array]) -> float:
    """What two sets are worth in a comparison: the variance of a difference falls in proportion."""
    one, other = map(len, sides)
    return one * other / max(1, one + other)


def matched(starts: Array, sides: list[Array]) -> list[Array]:
    """Keep rows of two `sides` that began next to each other, in the best ratio that holds throughout."""
    rows, is_second = np.concatenate(sides), np.repeat([0, 1], list(map(len, sides)))
    shuffled = np.random.default_rng(0).permutation(len(rows))  # for cases that began at the same time
    order = shuffled[np.argsort(starts[rows[shuffled]], kind="stable")]
    rows, is_second, choices = rows[order], is_second[order], []
    for ratio in TUNING.matching_ratios:
        for block in (1, ratio), (ratio, 1):
            is_kept = np.zeros(len(rows), bool)
            _keep_blocks(is_second, TUNING.matching_block * np.array(block), np.zeros(2, np.int64), is_kept)
            choices.append([np.sort(rows[is_kept & (is_second == side)]) for side in (0, 1)])
    return max(choices, key=effective_size)


@kernel
def _keep_blocks(sides: Array, wanted: Array, waiting: Array, is_kept: Array) -> None:
    """Go through the cases in order. Whenever each side has its `wanted` number, keep its latest ones."""
    for last in range(len(sides)):
        waiting[sides[last]] = min(waiting[sides[last]] + 1, wanted[sides[last]])
        if waiting[0] == wanted[0] and waiting[1] == wanted[1]:
            at = last
            while waiting[0] or waiting[1]:
                if waiting[sides[at]]:
                    waiting[sides[at]] -= 1
                    is_kept[at] = True
                at -= 1
