import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality
from hypothesis import given
from hypothesis import strategies as st

import pdfa_spark
from benchmarks.audit import dirty_f1
from benchmarks.clean_sources import SOURCES
from benchmarks.cut_cases import as_table, days, orders
from pdfa_spark.engines import shuffle, sorting
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.example.shop import ordinary_orders, with_faults
from pdfa_spark.questions.audit import write_audit


@pytest.fixture(scope="module")
def rows(dirty):
    return pdfa_spark.audit(dirty, attributes="user", keep="fault")


def test_it_flags_the_planted_cases_and_no_others(rows):
    assert len(rows) == 1500
    assert rows["anomaly"].to_pylist() == [True] * 36 + [False] * 1464
    assert all(rows["fault"].to_pylist()[:36])
    assert np.all(np.diff(rows["deviation"]) <= 0)
    assert np.array_equal(np.asarray(rows["deviation"]) > 0, rows["anomaly"])


def test_each_row_names_its_fault(rows):
    for row in rows[:36].to_pylist():
        if row["fault"] == "too long a wait for ship":
            assert (row["reason"], row["event"], row["flagged_by"]) == ("too slow", "ship", "time")
            assert row["waited"] > 15 * row["usual_wait"]
        elif row["fault"] == "unusual user at pack":
            assert (row["reason"], row["event"], row["attribute"]) == ("unusual value", "pack", "user")
        else:
            assert row["repair"] == row["fault"]


def test_the_summary_adds_up_the_causes(dirty, faults, tmp_path):
    summary = write_audit(dirty, tmp_path / "rows.parquet", attributes="user")
    assert {each["text"]: each["cases"] for each in summary["causes"]} == dict.fromkeys(faults, 6)
    first_ids = {fault: min(f"o{n}" for n in range(at, 36, 6)) for at, fault in enumerate(faults)}
    assert {each["text"]: each["examples"][0] for each in summary["causes"]} == first_ids
    assert len(pq.read_table(tmp_path / "rows.parquet")) == summary["traces"] == 1500


def test_top_and_only_anomalies_are_the_first_rows(dirty, rows):
    options = {"attributes": "user", "keep": "fault"}
    assert pdfa_spark.audit(dirty, top=50, **options) == rows[:50]
    assert pdfa_spark.audit(dirty, only_anomalies=True, **options) == rows[:36]


def test_the_command_prints_rows_and_causes_and_can_fail(dirty, run, tmp_path):
    pyarrow.csv.write_csv(dirty, tmp_path / "orders.csv")
    done = run("audit", tmp_path / "orders.csv", "--untimed", "--fail-on-anomaly", "-q")
    assert done.code == 3
    assert len(done.out.splitlines()) == 1501
    assert "Flagged 24 of 1,500 cases as deviant (1.6%)" in done.err
    assert "6  skipped pay  (as in case o0)" in done.err
    assert run("audit", tmp_path / "orders.csv", "-o", tmp_path / "orders.csv").code == 2


def test_a_scrambled_case_is_flagged_though_no_edit_repairs_it():
    usual = list("abcdefghijkl")
    worst = pdfa_spark.audit([usual] * 500 + [usual[::-1]]).to_pylist()[0]
    assert (worst["case"], worst["anomaly"], worst["repair"]) == ("501", True, None)


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_with_no_rare_step_has_next_to_no_slips(name):
    shares = [np.mean(pdfa_spark.audit(SOURCES[name](2000, seed))["anomaly"]) for seed in range(3)]
    assert max(shares) < 0.005


def test_cases_that_the_edges_cut_are_no_slips():
    rows = pdfa_spark.audit(days(as_table(orders(0, 40)), 15, 40))
    assert np.sum(rows["open"]) > 1000
    assert np.mean(rows["anomaly"]) < 0.001


@pytest.mark.parametrize("length", [2, 4])
def test_an_input_that_is_short_beside_its_cases_is_said_and_raises_no_flood(length, caplog):
    rows = pdfa_spark.audit(days(as_table(orders(0, 20)), 15, 15 + length))
    assert np.mean(rows["anomaly"]) < 0.01
    assert "short beside its cases" in caplog.text


def test_a_runaway_case_is_flagged_though_each_step_is_common(tmp_path):
    polls = [*np.random.default_rng(0).geometric(0.1, 500), 5000]
    traces = [["submit", *["poll"] * count, "done"] for count in polls]
    summary = write_audit(traces, tmp_path / "rows.parquet")
    [cause] = summary.causes
    assert (cause.text, cause.cases, cause.examples) == ("far too many events, most often poll", 1, ["501"])


def with_users(user_of, cases=3000):
    """Cases of eight steps, each done by `user_of(case, step)`."""
    rows = [
        {"case": n, "event": f"e{step}", "user": user_of(n, step)} for n in range(cases) for step in range(8)
    ]
    return pa.Table.from_pylist(rows)


@pytest.mark.parametrize(("values", "exponent"), [(30, 2.0), (500, 1.1)])
def test_the_long_tail_of_a_column_is_no_fault(values, exponent):
    weights = np.arange(1, values + 1) ** -exponent
    users = np.random.default_rng(0).choice(values, (3000, 8), p=weights / weights.sum())
    rows = pdfa_spark.audit(with_users(lambda case, step: users[case, step]), attributes="user")
    assert np.mean(rows["anomaly"]) < 0.005


def test_the_staff_of_another_step_are_flagged_though_they_come_again_and_again():
    def user_of(case, step):
        return f"{7 if step == 1 and case % 101 == 0 else step}-{case % 4}"

    rows = pdfa_spark.audit(with_users(user_of), attributes="user", only_anomalies=True)
    assert sorted(map(int, rows["case"].to_pylist())) == list(range(0, 3000, 101))


def test_an_event_that_came_twice_in_500_cases_is_a_slip():
    rows = pdfa_spark.audit(with_faults(ordinary_orders(500, first=3000))[0])
    assert rows["repair"].to_pylist().count("extra Label printer error") == 2


def test_too_few_cases_are_said(caplog):
    assert not np.any(pdfa_spark.audit([["a", "b"]] * 20 + [["b", "a"]] * 2)["anomaly"])
    assert "only 22 cases" in caplog.text


@pytest.mark.parametrize(("name", "least"), [("medium", 0.97), ("Receipt", 0.82)])
def test_it_finds_the_labelled_slips_of_public_logs(shared, name, least):
    assert dirty_f1(shared / "data" / "dirty", name, "0.25")[0] > least


def test_spark_gives_the_same_rows_in_the_same_order(spark, dirty, rows, tmp_path):
    pq.write_table(dirty, tmp_path / "orders.parquet")
    pq.write_table(rows, tmp_path / "rows.parquet")
    frame = spark.read.parquet(str(tmp_path / "orders.parquet")).repartition(3)
    found = pdfa_spark.audit(frame, attributes="user", keep="fault")
    assert_df_equality(found, spark.read.parquet(str(tmp_path / "rows.parquet")), ignore_nullable=True)


@given(st.lists(st.lists(st.tuples(st.integers(0, 3), st.text("ab", max_size=2)), max_size=30), max_size=5))
def test_rows_are_sorted_across_partitions(parts):
    schema = pa.schema({"number": pa.int64(), "text": pa.string()})
    batches = [pa.record_batch([[n for n, _ in part], [t for _, t in part]], schema=schema) for part in parts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorting, "SAMPLED_EVERY", 3)
        patch.setattr(sorting, "count_tasks", lambda rows, *_: max(1, rows // 8))
        patch.setattr(shuffle, "MOST_PIECES", 4)
        rows = EmbeddedEngine().distribute(batches)
        found = sorting.sorted_rows(rows, [("number", "descending"), ("text", "ascending")]).to_table(schema)
    expected = sorted((row for part in parts for row in part), key=lambda row: (-row[0], row[1]))
    assert [tuple(row.values()) for row in found.to_pylist()] == expected
