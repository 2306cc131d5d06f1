import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pdfa_spark.inputs.grouping.ordering import distinct_names


@given(st.lists(st.text("abc", max_size=3)), st.integers(1, 50))
def test_names_are_told_apart_though_their_hashes_collide(names, hashes):
    weak = np.array([2 * (sum(map(ord, name)) % hashes) for name in names], np.uint64)
    firsts, numbers = distinct_names(pa.array(names, pa.large_string()), weak)
    expected = list(dict.fromkeys(names))
    assert firsts.tolist() == [names.index(name) for name in expected]
    assert numbers.tolist() == [expected.index(name) for name in names]
