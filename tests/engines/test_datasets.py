import operator
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality
from hypothesis import given
from hypothesis import strategies as st
from pyspark import TaskContext

from pdfa_spark import InputError
from pdfa_spark.core import progress
from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.results import deliver
from pdfa_spark.engines.spark import packets
from pdfa_spark.engines.spool import Spool
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.rows import Origin, Rows


def noise(seed, size):
    return np.random.default_rng(seed).integers(256, size=size, dtype=np.uint8)


@given(st.lists(st.integers(0, 5000), max_size=6), st.integers(1, 7), st.booleans())
def test_values_come_back_from_their_packets_however_spark_batches_them(sizes, rows, large):
    values = [noise(size, size).tobytes() for size in [1, *sizes]]
    table = pa.Table.from_batches(
        batch for at, value in enumerate(values) for batch in packets.pack(value, 0, 0, at)
    )
    if large:
        table = table.set_column(4, "payload", table["payload"].cast(pa.large_binary()))
    assert list(packets.values(table.combine_chunks().to_batches(rows))) == values


def test_large_items_are_exchanged_kept_and_folded(engine):
    sizes = {6: 3, 0: 5, 4: 6 << 20}  # the last fills several Arrow batches
    with open_engine(engine) as chosen:
        pairs = chosen.distribute([0, 1, 2]).flat_map(
            lambda part: [(key, noise(part, size)) for key, size in sizes.items()]
        )
        sums = pairs.exchange(7).map(sum).keep()
        for key, found in zip(sorted(sizes), sums.collect(), strict=True):
            assert np.array_equal(found, sum(noise(part, sizes[key]) for part in range(3)))
            assert found.flags.writeable
        assert sums.map(len).fold(operator.add) == sum(sizes.values())
        assert sums.flat_map(lambda _: []).fold(operator.add) is None


def test_a_fold_aside_sums_the_items_that_were_read(engine):
    with open_engine(engine) as chosen:
        items, total = chosen.distribute([3, 0, 4]).flat_map(range).fold_aside(float, operator.add)
        assert items.gather() == [0, 1, 2, 0, 1, 2, 3]
        assert total() == 9


def test_bad_input_in_a_task_reaches_the_caller_as_it_is(engine):
    def check(number):
        if number == 1:
            raise InputError("line 7 is broken")
        return number, np.arange(3)

    with open_engine(engine) as chosen, pytest.raises(InputError, match="^line 7 is broken$"):
        chosen.distribute([0, 1]).map(check).exchange(2).keep().map(len).fold(operator.add)


def test_a_failure_stops_the_other_threads():
    def endless(number):
        while number:
            yield 1
        raise InputError("broken")

    before = threading.active_count()
    with open_engine("embedded") as chosen, pytest.raises(InputError):
        chosen.distribute([0, 1]).flat_map(endless).fold(operator.add)
    assert threading.active_count() == before


@pytest.mark.parametrize("items", [1, 20])
def test_no_more_partitions_compute_at_once_than_there_are_cores(items):
    computing, most = set(), []

    def compute(number):
        for item in range(items):
            computing.add(number)
            time.sleep(0.002)
            most.append(len(computing))
            computing.remove(number)
            yield number, item

    with open_engine("embedded") as chosen:
        found = chosen.distribute(range(12)).flat_map(compute).gather()
        assert max(most) <= chosen.count_cores()
    assert found == [(number, item) for number in range(12) for item in range(items)]


def test_the_spool_has_room_again_when_an_item_is_dropped():
    spool = Spool(memory=150)
    first, second, third = (noise(seed, 100) for seed in range(3))
    fetch_first, fetch_second = spool.put(first), spool.put(second)
    assert fetch_first() is first and fetch_second() is not second
    del fetch_first
    assert spool.put(third)() is third
    spool.close()


def test_a_shuffle_that_is_kept_gives_its_room_back_and_can_still_be_read():
    with open_engine("embedded") as engine:
        engine.spool = Spool(memory=450)
        pairs = engine.distribute(range(4)).map(lambda seed: (seed % 2, noise(seed, 100)))
        shuffled = pairs.sort_by_key(2).map(operator.itemgetter(1))
        kept = shuffled.keep()
        assert all(map(operator.is_, kept.gather(), kept.gather()))  # none came back from the disk
        for dataset in kept, shuffled, shuffled:
            assert np.array_equal(dataset.gather(), [noise(seed, 100) for seed in (0, 2, 1, 3)])


def test_rows_take_room_in_the_spool():
    spool = Spool(memory=10_000)
    rows = Rows.starting(pa.table({"event": ["a" * 100] * 200}), Origin("events"))
    fetched = spool.put(rows)()
    assert fetched is not rows and fetched.table == rows.table
    spool.close()


def test_the_spool_gives_back_what_did_not_fit_in_memory():
    spool = Spool(memory=150)
    fetches = [spool.put(noise(seed, 100)) for seed in range(4)]
    assert all(np.array_equal(fetches[seed](), noise(seed, 100)) for seed in (3, 0, 2, 1, 3))
    spool.close()


def test_each_slot_reaches_its_own_partition(spark):
    wanted = [(slot, count, at) for count in (1, 2, 7, 500) for at, slot in enumerate(packets.slots(count))]
    slot, count, at = (f"array({','.join(map(str, column))})[id]" for column in zip(*wanted, strict=True))
    assert spark.range(len(wanted)).where(f"pmod(hash({slot}), {count}) = {at}").count() == len(wanted)


def test_a_fold_is_one_named_job_and_leaves_no_cache(spark):
    context = spark.sparkContext
    held = context._jsc.getPersistentRDDs().size()
    with open_engine("spark") as chosen:
        kept = chosen.distribute(range(5)).keep()
        assert kept.gather() == [0, 1, 2, 3, 4]
        context.setJobGroup("fold", "the caller's own")
        with progress.phase("Stage 3"):
            assert kept.fold(operator.add) == 10
        [job] = context.statusTracker().getJobIdsForGroup("fold")
        shown = context._jsc.sc().statusStore().job(job)
        assert (shown.description().get(), shown.numTasks()) == ("pdfa-spark: Stage 3", 5)
        assert context.getLocalProperty("spark.job.description") == "the caller's own"
    assert context._jsc.getPersistentRDDs().size() == held


def test_on_a_cluster_the_driver_gets_few_partial_results_and_pages(spark, monkeypatch):
    monkeypatch.setattr("pdfa_spark.engines.spark.dataset.PAGE_PACKETS", 20)
    monkeypatch.setattr("pdfa_spark.engines.spark.dataset.DRIVER_MERGES", 2)
    on_driver = []  # executors append to their own copies

    def add(left, right):
        on_driver.append(1)
        return left + right

    with open_engine("spark") as chosen:
        chosen.is_local = False
        assert chosen.distribute(range(5)).fold(add) == 10
        assert len(on_driver) == 1
        items = chosen.distribute([1, 2]).flat_map(
            lambda part: [noise([part, at], 12_000).tobytes() for at in range(3)]
        )
        assert list(items.collect()) == [
            noise([part, at], 12_000).tobytes() for part in (1, 2) for at in range(3)
        ]


def test_a_delivered_frame_is_of_the_callers_session_and_outlives_the_work_folder(
    spark, tmp_path, monkeypatch
):
    monkeypatch.setenv("PDFA_SPARK_WORK_DIR", str(tmp_path))
    frame = spark.newSession().range(3, numPartitions=2)
    schema = pa.schema({"id": pa.large_string()})
    with open_engine(data=frame) as chosen:
        assert chosen.session is frame.sparkSession
        kept = chosen.from_frame(frame).keep()
        assert len(list(tmp_path.glob("*/[!_]*"))) == 2
        assert deliver(kept, schema, []).to_pydict() == {"id": ["0", "1", "2"]}
        result = deliver(kept.map(lambda rows: rows), schema, frame)
    assert not list(tmp_path.iterdir())
    assert_df_equality(result, frame.selectExpr("string(id) AS id"), ignore_nullable=True)


@pytest.mark.parametrize(("event_bytes", "limit"), [(10, str(2**31 - 1)), (10_000, None)])
def test_only_small_rows_are_read_with_no_limit_on_a_batchs_bytes(spark, event_bytes, limit):
    setting = "spark.sql.execution.arrow.maxBytesPerBatch"
    frame = spark.range(3).selectExpr("1 AS case", f"repeat('a', {event_bytes}) AS event", "id AS step")
    with open_log(frame) as log:
        assert log.traces.map(lambda _: TaskContext.get().getLocalProperty(setting)).gather() == [limit]
    assert spark.sparkContext.getLocalProperty(setting) is None


def test_the_latest_delivered_frame_keeps_its_cache_and_no_later_call_reads_it(spark, tmp_path):
    context, schema = spark.sparkContext, pa.schema({"n": pa.int64()})
    computed = context.accumulator(0)

    def counted(rows):
        computed.add(1)
        return rows

    def delivered(number):
        pq.write_table(pa.table({"n": [number]}), tmp_path / "rows.parquet")
        with open_engine("spark") as chosen:
            kept = chosen.from_frame(spark.read.parquet(str(tmp_path))).map(counted).keep()
            kept.gather()
            return kept.to_native(schema).where("n > 0")

    assert delivered(1).first().n == 1
    held = context._jsc.getPersistentRDDs().size()
    assert delivered(2).first().n == 2
    assert computed.value == 2
    assert context._jsc.getPersistentRDDs().size() == held
