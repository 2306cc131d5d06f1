import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from chispa import assert_df_equality

import pdfa_spark
from pdfa_spark.core.errors import InputError
from pdfa_spark.detectors.attributes import value_counts
from pdfa_spark.detectors.attributes.counts import AttributeCounts
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.incremental.streams.message_lines import SENDER
from pdfa_spark.incremental.streams.new_events import read_new_events
from pdfa_spark.inputs.grouping import by_case
from pdfa_spark.inputs.options import Options
from tests.attributes.staff import flagged, staffed, with_user

HERE = {"engine": "embedded"}
FAULTY = with_user(with_user(staffed(50, 1000, 1), [1003], "Approve", "cy"), [1007], "Pay", "mallory")


@pytest.fixture(scope="module")
def model():
    return pdfa_spark.learn(staffed(1000), attributes="user", **HERE)


def count_of(model, event, value):
    rows = model.part(AttributeCounts).columns["user"].table.to_pylist()
    return sum(row["count"] for row in rows if (row["event"], row["value"]) == (event, value))


def test_a_row_names_the_column_the_value_and_the_usual_ones(model):
    columns = ["case", "position", "reason", "attribute", "value", "usual_values"]
    expected = [
        ("1003", 3, "unusual value", "user", "cy", "ann (100%)"),
        ("1007", 4, "unusual value", "user", "mallory", "<empty> (100%)"),
    ]
    cases = model.score(FAULTY, only_anomalies=True, **HERE).to_pandas()
    events = (
        model.score(FAULTY, rows="events", **HERE).to_pandas().dropna(subset=["reason", "value"], how="all")
    )
    for rows in (cases, events):
        assert list(rows[columns].itertuples(index=False, name=None)) == expected
    assert set(cases["flagged_by"]) == {"attributes"}
    assert cases["repair"][0] == "user was cy, and is usually ann (100%)"


def test_every_odd_value_of_a_case_has_a_reason(model):
    rows = model.score(with_user(FAULTY, [1003], "Order", "ann"), rows="events", top=1, **HERE)
    assert rows["reason"].to_pylist() == ["unusual value", None, "unusual value", None]


def test_false_alarms_keep_to_the_rate():
    def log(cases, seed):
        rows, random = staffed(cases, seed=seed), np.random.default_rng(seed)
        rows["time"] += pd.to_timedelta(random.uniform(0, 50, len(rows)), "s")
        return rows.assign(
            user=random.zipf(3.0, len(rows)), amount=random.lognormal(3, 1, len(rows)).round(2)
        )

    model = pdfa_spark.learn(log(3000, 0), attributes="user,amount", **HERE)
    scores = model.score(log(6000, 1), false_alarm_rate=0.04, **HERE).to_pandas()
    assert 0.004 < scores["flagged_by"].str.contains("attributes").sum() / 6000 < 0.016
    assert scores["anomaly"].mean() < 0.04


@pytest.mark.parametrize("most_values", [100, 10_000])
def test_ids_and_dates_raise_no_alarm_and_learn_says_so(most_values, tmp_path, run, monkeypatch):
    monkeypatch.setattr(value_counts, "TUNING", value_counts.TUNING._replace(most_values=most_values))
    for name, log in (("old.csv", staffed(999)), ("new.csv", FAULTY)):
        log.assign(ticket=log["case"] * 7, day=log["case"] // 100).to_csv(tmp_path / name, index=False)
    options = "--attributes", "user,ticket,day", "--engine", "embedded"
    said = run("learn", tmp_path / "old.csv", "-o", tmp_path / "m.json", *options).out
    assert (
        "usual user, so" in said and '"ticket" can flag almost nothing' in said and '"day" can flag' in said
    )
    assert flagged(pdfa_spark.load(tmp_path / "m.json").score(tmp_path / "new.csv", **HERE)) == [1003, 1007]
    ticket = json.loads(run("info", tmp_path / "m.json", "--json").out)["attributes"]["ticket"]
    assert (ticket["values"], ticket["pooled_events"]) == ((0, 4) if most_values == 100 else (999, 0))


def test_new_staff_are_no_alarm_where_staff_keep_changing():
    def with_turnover(log):
        return log.assign(
            user=log["user"].mask(log["event"] == "Check", "temp" + (log["case"] // 90).astype(str))
        )

    model = pdfa_spark.learn(with_turnover(staffed(900)), attributes="user", **HERE)
    later = with_user(with_turnover(FAULTY), [1020], "Check", "ann")
    assert flagged(model.score(later, **HERE)) == [1003, 1007, 1020]


def test_an_update_adds_counts_and_accepts_a_newcomer(model):
    day = staffed(100, 1000)
    day.loc[day["case"] < 1006, "user"] = "newcomer"
    assert flagged(model.score(day, **HERE)) == list(range(1000, 1006))
    updated = pdfa_spark.learn(day, from_model=model, decay=0.5, **HERE)
    assert (count_of(updated, "Approve", "ann"), count_of(updated, "Approve", "newcomer")) == (594, 6)
    later = with_user(with_user(staffed(20, 1100), [1103], "Approve", "cy"), [1109], "Approve", "newcomer")
    assert flagged(updated.score(later, **HERE)) == [1103]


def test_an_update_can_add_or_drop_a_column():
    plain = pdfa_spark.learn(staffed(100), untimed=True, **HERE)
    added = pdfa_spark.learn(staffed(500, 100), from_model=plain, attributes="user", **HERE)
    assert flagged(added.score(FAULTY, **HERE)) == [1003, 1007]
    dropped = pdfa_spark.learn(staffed(100, 600), from_model=added, attributes="none", **HERE)
    assert dropped.score(FAULTY, **HERE).schema == plain.score(FAULTY, **HERE).schema


def test_only_scoring_needs_the_column(model):
    bare = FAULTY.drop(columns="user")
    with pytest.raises(InputError, match='no column "user"'):
        model.score(bare, **HERE)
    with pytest.raises(InputError, match='no attribute "event". It has: user'):
        model.score(FAULTY, attributes="event", **HERE)
    assert flagged(model.score(bare, attributes="none", **HERE)) == []
    assert model.evaluate(bare, **HERE) == model.evaluate(FAULTY, **HERE)


@pytest.mark.parametrize("first_night", [None, "none"])
def test_a_state_holds_the_values_of_open_cases(model, first_night, tmp_path):
    log = with_user(staffed(20, 1000), [1010], "Check", "ann")
    is_early, options = log.index < 42, {"state": tmp_path / "state", **HERE}
    model.score(log[is_early], attributes=first_night, **options)
    assert flagged(model.score(log[~is_early], **options)) == ([] if first_night else [1010])


def test_learning_with_a_state_counts_each_case_once(tmp_path):
    log, options = staffed(400), {"state": tmp_path / "state", **HERE}
    first = pdfa_spark.learn(log[:803], attributes="user", **options)
    second = pdfa_spark.learn(log[803:], from_model=first, **options)
    assert count_of(second, "Approve", "ann") == second.summary["traces"] >= 399


def test_messages_of_a_stream_may_all_lack_the_key(model):
    message = json.dumps({"case": 1, "event": "Pay", "time": "2024-01-01T00:00:00"}).encode()
    rows = pa.table({"value": [message], SENDER: ["topic"]})
    (batch,) = read_new_events(rows, EmbeddedEngine(), Options(), model.reading, []).log.traces.gather()
    assert batch.attributes["user"].texts().to_pylist() == [""]


def test_spark_learns_and_scores_alike(spark, monkeypatch):
    monkeypatch.setattr(by_case, "BUCKET_EVENTS", 16)
    monkeypatch.setattr(by_case.CaseGrouper, "count_parts", lambda self, cores: min(self.buckets, 3))
    log, options = staffed(400).assign(time=lambda rows: rows["time"].astype(str)), {"budget": 4000}
    there = pdfa_spark.learn(spark.createDataFrame(log).repartition(3), attributes="user", **options)
    monkeypatch.undo()
    here = pdfa_spark.learn(log, attributes="user", **options, **HERE)
    names = [name for name in here.parts.tables if name.startswith("attribute")]
    assert len(names) == 4 and all(here.parts.tables[name].equals(there.parts.tables[name]) for name in names)
    assert flagged(there.score(FAULTY, engine="spark")) == [1003, 1007]


def test_a_pipeline_judges_values_in_rows_of_traces(spark):
    from pdfa_spark.ml import PdfaEstimator

    schema, usual = "events array<string>, who array<string>", (["a", "b"], ["x", "y"])
    fitted = PdfaEstimator(attributeCols="WHO").fit(spark.createDataFrame([usual] * 200, schema))
    scores = fitted.transform(spark.createDataFrame([usual, (["a", "b"], ["x", "x"])], schema))
    expected = spark.createDataFrame([(False, None), (True, "x")], "anomaly boolean, value string")
    assert_df_equality(scores.select("anomaly", "value"), expected)
