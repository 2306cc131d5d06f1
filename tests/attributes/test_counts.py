from collections import Counter
from dataclasses import replace
from functools import reduce
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfa_spark.detectors.attributes import value_counts
from pdfa_spark.detectors.attributes.value_counts import ValueCounts
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch

PAIRS = st.tuples(st.sampled_from("abc"), st.sampled_from(["", "u", "v", "w", "x"]))
CASES = st.lists(st.lists(PAIRS, max_size=5), max_size=12)


def batch_of(cases):
    values = Values.of(pa.array([value for case in cases for _, value in case], pa.string()))
    return replace(
        Batch.from_lists([[event for event, _ in case] for case in cases]), attributes={"c": values}
    )


def by_hand(cases):
    return Counter(pair for case in cases for pair in set(case))


def as_counter(counts):
    return Counter({(row["event"], row["value"]): row["count"] for row in counts.table.to_pylist()})


@given(CASES, st.integers(1, 5), st.integers(1, 15))
def test_counts_are_bounded_and_the_same_for_any_partitioning(cases, parts, most_rows):
    exact, expected = by_hand(cases), Counter()
    sizes = Counter(event for event, _ in exact)
    for (event, value), count in exact.items():
        expected[event, value if sizes[event] <= max(1, min(3, most_rows // len(sizes))) else None] += count
    with patch.object(
        value_counts, "TUNING", value_counts.TUNING._replace(most_values=3, most_rows=most_rows)
    ):
        each = [ValueCounts.of(batch_of(cases[part::parts]), "c") for part in range(parts)]
        merged, whole = reduce(ValueCounts.merge, each), ValueCounts.of(batch_of(cases), "c")
    assert as_counter(merged) == expected
    assert merged.table.equals(whole.table)


@given(CASES, CASES)
def test_a_look_up_matches_plain_counting(learned, scored):
    counts, seen = by_hand(learned), ValueCounts.of(batch_of(learned), "c").look_up(batch_of(scored), "c")
    assert seen.total == counts.total()
    for at, (event, value) in enumerate(pair for case in scored for pair in case):
        own = [count for (other, _), count in counts.items() if other == event]
        assert (seen.count[at], seen.event_total[at]) == (counts[event, value], sum(own))
        assert seen.value_total[at] == sum(count for (_, other), count in counts.items() if other == value)
        assert seen.as_rare[at] == sum(count for count in own if count <= counts[event, value] + 1)
        assert seen.is_judged[at] == bool(own)
        assert seen.typical_share[at] == pytest.approx(sum((count / sum(own)) ** 2 for count in own) or 1)


@given(CASES)
def test_cases_can_be_masked_or_taken_back(cases):
    batch, is_even = batch_of(cases), np.arange(len(cases)) % 2 == 0
    assert as_counter(ValueCounts.of(batch, "c", is_even)) == by_hand(cases[::2])
    assert as_counter(ValueCounts.of(batch, "c").without(batch, "c", is_even)) == by_hand(cases[1::2])
