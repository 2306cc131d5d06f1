"""The logarithmic scale on which waits are counted, and the smoothing of histograms on it.

Bin 0 holds ties, which are waits of no time. The others are a quarter of a doubling wide, from one
microsecond to over a century. A wait's position is its bin plus how far into that bin it lies.
"""

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.span import MICROSECONDS
from pdfa_spark.traces.tuning import TUNING

BINS_PER_DOUBLING = 4
BINS = 1 + 52 * BINS_PER_DOUBLING
EDGES = np.append(0.0, 2.0 ** (np.arange(BINS) / BINS_PER_DOUBLING) / MICROSECONDS)  # in seconds
MIDDLES = np.sqrt(EDGES[:-1] * EDGES[1:])

# One more wait is spread so widely that its tail falls with the square of the wait.
TAIL_WIDTH = BINS_PER_DOUBLING / np.log(2) / 2


def waits_of(batch: Batch) -> Array:
    """The seconds before each event, laid out like `batch.codes`. NaN for the first of a case."""
    assert batch.times is not None, "the batch has no times"
    waits = np.empty(len(batch.times))
    np.subtract(batch.times[1:], batch.times[:-1], out=waits[1:])
    waits /= MICROSECONDS
    waits[batch.offsets[:-1][batch.lengths > 0]] = np.nan
    return waits


def passed_on_days_off(batch: Batch) -> Array:
    """Find the events whose whole wait lay within days off. It is no tie, and says nothing of its step."""
    if batch.instants is None or batch.times is None:
        return np.zeros(0, np.int64)
    return 1 + np.flatnonzero((np.diff(batch.times) == 0) & (np.diff(batch.instants) > 0))


def positions_of(seconds: Array) -> Array:
    """The position of each wait: 0 for a tie or NaN, and otherwise from 1 to just under `BINS`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        positions = np.log2(seconds * MICROSECONDS) * BINS_PER_DOUBLING + 1
    return np.asarray(np.fmin(np.fmax(positions, 0.0), BINS - 1e-6))


def seconds_at(positions: Array) -> Array:
    """The inverse of `positions_of`."""
    return np.where(positions <= 1, 0.0, 2.0 ** ((positions - 1) / BINS_PER_DOUBLING) / MICROSECONDS)


def quantiles_of(histograms: Array, rows: Array, shares: Array | float) -> Array:
    """The seconds below which `shares` of the waits in `rows` of `histograms` lie. The two broadcast.

    The waits of a bin are taken to be spread evenly over its positions.
    """
    cumulative = np.cumsum(histograms, axis=1)
    wanted = cumulative[rows, -1] * shares
    # Complex numbers sort by their real part first, so that one search finds each bin within its own row.
    ascending = (np.arange(len(histograms))[:, None] + 1j * cumulative).ravel()
    slack = 1 - 1e-12  # a share that just fills a bin stays in that bin, however the sums were rounded
    bins = np.searchsorted(ascending, rows + 1j * slack * wanted) - rows * BINS
    beyond = (cumulative[rows, bins] - wanted) / np.maximum(histograms[rows, bins], 1e-300)
    return seconds_at(bins + 1 - np.clip(beyond, 0, 1))


@kernel
def _spread(counts: Array, ratios: Array, out: Array) -> None:
    for row in range(len(counts)):
        ratio, from_left, from_right = ratios[row], 0.0, 0.0
        scale = (1 - ratio) / (1 + ratio)
        out[row, 0] = counts[row, 0]
        for at in range(1, BINS):
            from_left = ratio * from_left + counts[row, at]
            out[row, at] = scale * from_left
        for at in range(BINS - 1, 0, -1):
            out[row, at] += scale * from_right
            from_right = ratio * (from_right + counts[row, at])


def smoothed(counts: Array) -> Array:
    """Histograms, one to a row, as probabilities with smooth tails. Ties stay ties, and zeros stay zeros."""

    def spread(widths: Array) -> Array:
        out = np.empty(counts.shape)
        _spread(counts, np.exp(-1 / widths), out)
        return out

    bins, positive = np.arange(1, BINS), counts[:, 1:]
    waits = np.maximum(positive.sum(axis=1), 1e-9)
    means = (positive * bins).sum(axis=1) / waits
    deviations = np.sqrt(np.maximum((positive * bins**2).sum(axis=1) / waits - means**2, 0))
    widths = np.clip(TUNING.width_factor * deviations / waits**0.2, TUNING.least_width, TUNING.most_width)
    mixed = spread(widths) + spread(np.full(len(counts), TAIL_WIDTH)) / waits[:, None]
    mixed[:, 1:] *= (waits / (waits + 1))[:, None]
    return np.asarray(mixed / np.maximum(mixed.sum(axis=1, keepdims=True), 1e-300))
