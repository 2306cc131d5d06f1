"""A dataset's operations, in random orders, against plain lists."""

import operator
import random
from collections import Counter
from itertools import chain

import pyarrow as pa
import pytest

from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.spark.work_folder import WORK_DIR

pytestmark = pytest.mark.slow_on_spark

OPERATIONS = ["map", "flat_map", "keep", "keep", "union", "union with itself", "exchange", "sort_by_key"]


def start(engine, choices):
    """A new dataset and its items. Its first step shows whether each partition is taken on its own."""
    partitions = [
        choices.choices(range(9), k=choices.randint(0, 3)) for _ in range(choices.choice([1, 1, 3]))
    ]
    dataset = engine.distribute(partitions).flat_map(iter).transform(lambda items: [7, *items])
    return dataset, [item for partition in partitions for item in [7, *partition]]


def apply(operation, dataset, items, choices):
    """The dataset and the list, after the same operation on each."""
    keys = choices.randint(1, 5)
    pairs = dataset.map(lambda item: (item % keys, item))
    match operation:
        case "map":
            return dataset.map(lambda item: 3 * item + 1), [3 * item + 1 for item in items]
        case "flat_map":
            repeated = chain.from_iterable([item] * (item % 3) for item in items)
            return dataset.flat_map(lambda item: [item] * (item % 3)), list(repeated)
        case "keep":
            return dataset.keep(), items
        case "union":
            other, its_items = start(dataset.engine, choices)
            return other.union(dataset), its_items + items
        case "union with itself":
            return dataset.union(dataset), items + items
        case "exchange":
            groups = [tuple(item for item in items if item % keys == key) for key in range(keys)]
            hashes = pairs.exchange(keys).map(lambda group: hash(tuple(group)) % 1000)
            return hashes, [hash(group) % 1000 for group in groups if group]
        case "sort_by_key":
            in_order = sorted(items, key=lambda item: item % keys)
            return pairs.sort_by_key(keys).map(operator.itemgetter(1)), in_order


def check_program(engine, seed):
    choices = random.Random(seed)
    with open_engine(engine) as chosen:
        dataset, items = start(chosen, choices)
        for operation in choices.sample(OPERATIONS, 4):
            dataset, items = apply(operation, dataset, items, choices)
        for action in choices.sample(["fold", "gather", "collect"], 2):
            if action == "fold":
                counts = dataset.map(lambda item: Counter([item])).fold(operator.add)
                assert counts == (Counter(items) or None), seed
            else:
                assert list(getattr(dataset, action)()) == items, seed


def test_operations_in_any_order_give_what_lists_give(engine):
    for seed in range(300 if engine == "embedded" else 3):
        check_program(engine, seed)


def test_operations_give_the_same_with_a_work_folder(spark, tmp_path, monkeypatch):
    monkeypatch.setenv(WORK_DIR, str(tmp_path))
    for seed in range(3, 5):
        check_program("spark", seed)


def test_a_fold_meets_every_partition_of_what_was_kept(engine):
    with open_engine(engine) as chosen:
        sizes = chosen.distribute([1] * 9).keep().transform(lambda items: [[len(list(items))]])
        assert sizes.fold(operator.add) == [1] * 9


@pytest.mark.parametrize("work_folder", [False, True])
def test_a_union_can_be_delivered_and_coalesced(spark, tmp_path, monkeypatch, work_folder):
    if work_folder:
        monkeypatch.setenv(WORK_DIR, str(tmp_path))
    with open_engine("spark") as chosen:
        numbers = chosen.distribute([1, 2]).keep().union(chosen.distribute([3]))
        rows = numbers.map(lambda number: pa.record_batch({"n": [number]}))
        frame = rows.to_native(pa.schema({"n": pa.int64()}))
    assert [row.n for row in frame.coalesce(1).collect()] == [1, 2, 3]
