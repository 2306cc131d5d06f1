"""Where an input begins and ends, by its times alone."""

from functools import reduce

import numpy as np
import pytest

from benchmarks.cut_cases import DAY
from pdfa_spark.traces.span import Timeline
from pdfa_spark.traces.tuning import TUNING as TRACES_TUNING


def uniform(random, first_day, last_day, count):
    return random.integers(int(first_day * DAY), int(last_day * DAY), count)


@pytest.mark.parametrize("seed", range(5))
def test_wrong_dates_lie_outside_the_span_in_any_partitioning(seed):
    random = np.random.default_rng(seed)
    times = uniform(random, 0, 30, 12_000)
    with_strays = random.permutation(np.append(times, np.array([-20_000, 27_000, 27_001]) * DAY))
    merged = reduce(Timeline.merge, map(Timeline.of, np.array_split(with_strays, 1 + seed)))
    assert merged.span() == (times.min(), times.max())
    np.testing.assert_array_equal(merged.counts, Timeline.of(with_strays).counts)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("lateness", [0.2, 3, 100])
def test_the_true_edges_are_among_the_spans_when_a_twentieth_of_the_rows_stray(seed, lateness):
    random = np.random.default_rng(seed)
    strays = uniform(random, -lateness, 0, 100), uniform(random, 1, 1 + lateness, 100)
    spans = np.array(Timeline.of(np.concatenate([uniform(random, 0, 1, 2000), *strays])).spans()) / DAY
    assert np.abs(spans - [0, 1]).min(axis=0).max() < 0.02


@pytest.mark.parametrize("seed", range(5))
def test_a_timeline_has_the_narrowest_cells_that_are_few_enough(seed):
    random = np.random.default_rng(seed)
    times = (random.standard_cauchy(random.integers(1, 60_000)) * 10 ** (2 * seed)).astype(np.int64)
    found = Timeline.of(times)
    bits = next(bits for bits in range(64) if len(np.unique(times >> bits)) <= TRACES_TUNING.most_cells)
    assert found.width_bits == bits and (found.earliest[0], found.latest[-1]) == (times.min(), times.max())
    assert np.repeat(found.earliest >> bits, found.counts).tolist() == sorted(times >> bits)
