"""The results of `diff` and `changes` are plain dicts, and their annotations tell the truth."""

import json
import pickle
from types import UnionType
from typing import get_args, get_origin, get_type_hints

import numpy as np
import pytest

import pdfa_spark
from benchmarks.changes import skipping, slowed, steady
from pdfa_spark.core.results import Result
from pdfa_spark.questions.changes.results import Changes, GroupChanges
from pdfa_spark.questions.diff.results import Diff
from tests.changes.test_groups import table_of

CASES = np.arange(3000)


def changed(is_late):
    return slowed(skipping(steady(3000, seed=1), is_late), is_late > 0, factor=3)


def fits(value, kind):
    if isinstance(kind, UnionType):
        return any(fits(value, each) for each in get_args(kind))
    if get_origin(kind) is list:
        return type(value) is list and all(fits(item, *get_args(kind)) for item in value)
    if issubclass(kind, Result):
        kinds = get_type_hints(kind) | {"values": list[float | None]}
        return type(value) is kind and all(fits(item, kinds[key]) for key, item in value.items())
    return type(value) is kind


@pytest.mark.parametrize(
    ("kind", "ask"),
    [
        (Diff, lambda: pdfa_spark.learn(steady(3000, seed=1)).diff(changed(np.full(3000, 0.5)))),
        (Changes, lambda: pdfa_spark.changes(changed((CASES - 1000) / 1000))),
        (GroupChanges, lambda: pdfa_spark.changes(table_of([(None, 20, 80), ("b", 150, 50)]), by="region")),
    ],
    ids=["diff", "changes", "groups"],
)
def test_every_key_is_annotated_with_its_type(kind, ask):
    result = ask()
    assert result.changed is True and result.p_value == result["p_value"]
    assert set(result) == set(get_type_hints(kind)) and fits(result, kind)
    assert json.loads(json.dumps(result)) == result == pickle.loads(pickle.dumps(result))
