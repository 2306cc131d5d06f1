"""The rules that a model keeps, against the chances that generated the log."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import pdfa_spark
from benchmarks import claims
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.kept import RuleCases

pytestmark = pytest.mark.slow_on_spark

COLUMNS = ["amount", "department"]


def log(seed, chances, first_day=0, count=3000):
    random = np.random.default_rng(seed)
    cases = claims.random_cases(count, random)
    cases = cases.assign(case=cases["case"] + f" of {seed}", day=cases["day"] + first_day)
    return claims.events_of(cases, chances(cases), random)


def by_amount(cases):
    return np.where(cases["amount"] > 1000, 0.7, 0.1)


def chance_of_rejection(model):
    """As the next event and as an outcome."""
    prediction = model.predict(["Create", "Submit"], reaches="Reject")
    return [next(each.probability for each in prediction.next if each.event == "Reject"), prediction.reaches]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules") / "model"
    pdfa_spark.learn(log(0, by_amount), output=folder, attributes=COLUMNS)
    return pdfa_spark.load(folder)


def test_predictions_use_the_values_that_the_input_has(model):
    events = log(1, by_amount, count=300)
    running = events[events["event"].isin(["Create", "Note", "Submit"])]
    rows = model.predict(running, reaches="Reject").to_pandas().set_index("case")
    cases = running.groupby("case").first().loc[rows.index]
    assert np.abs(rows["reaches"] - by_amount(cases)).mean() < 0.03
    assert ((rows["next_event"] == "Reject") == (cases["amount"] > 1000)).mean() > 0.98

    rows = model.predict(running.drop(columns=COLUMNS), reaches="Reject").to_pandas()
    assert np.abs(rows["reaches"] - by_amount(cases).mean()).max() < 0.06
    assert set(rows["next_event"]) == {"Approve"}


def test_evaluate_saves_the_bits_that_the_value_holds(model):
    events = log(2, by_amount)
    chances = by_amount(events.groupby("case").first())
    bits = (
        entropy([chances.mean(), 1 - chances.mean()], base=2) - entropy([chances, 1 - chances], base=2).mean()
    )
    fit = model.evaluate(events, complete=True)
    saved = (fit.bits_per_event - fit.bits_per_event_with_attributes) * (fit.events / fit.traces + 1)
    assert saved == pytest.approx(bits, rel=0.15)
    assert fit.accuracy_with_attributes > fit.accuracy

    bare = model.evaluate(events.drop(columns=COLUMNS), complete=True)
    assert bare.bits_per_event == fit.bits_per_event
    assert bare.bits_per_event_with_attributes == pytest.approx(fit.bits_per_event, abs=0.002)


def test_a_prediction_follows_the_process_as_it_is_now():
    model = pdfa_spark.learn(log(0, lambda cases: np.where(cases["day"] > 150, 0.6, 0.1)))
    assert chance_of_rejection(model) == pytest.approx([0.6, 0.6], abs=0.05)


def test_an_update_finds_the_change_and_keeps_the_older_rule():
    first = pdfa_spark.learn(log(0, by_amount), attributes=COLUMNS)
    later = log(1, lambda cases: by_amount(cases) + 0.25, first_day=210, count=1000)
    updated = pdfa_spark.learn(later, from_model=first)
    assert chance_of_rejection(first) == pytest.approx([0.3, 0.3], abs=0.04)
    assert chance_of_rejection(updated) == pytest.approx([0.55, 0.55], abs=0.06)
    assert updated.part(Rules).columns == ["amount"]


def test_the_open_cases_of_a_state_keep_the_rules_current(tmp_path):
    """Approved claims take a month, so most that have ended since the change were rejected."""
    random, model = np.random.default_rng(0), None
    cases = claims.random_cases(3000, random)
    events = claims.events_of(cases, np.where(cases["day"] > 175, 0.5, 0.1), random, days_to_pay=30.0)
    days = (events["time"] - claims.START).dt.days
    for first, last in (0, 170), (170, 185), (185, 200):
        part, now = events[(first <= days) & (days < last)], claims.START + pd.Timedelta(days=last)
        model = pdfa_spark.learn(part, from_model=model, state=tmp_path / "state", now=now)
    assert chance_of_rejection(model) == pytest.approx([0.5, 0.5], abs=0.1)
    assert len(model.part(RuleCases).batch) == pytest.approx(len(cases), rel=0.02)


def test_an_update_forgets_cases_after_two_years(model):
    updated = pdfa_spark.learn(log(1, by_amount, first_day=1000, count=500), from_model=model)
    assert len(updated.part(RuleCases).batch) <= 500


def test_spark_keeps_the_same_rules(model, spark):
    on_spark = pdfa_spark.learn(spark.createDataFrame(log(0, by_amount)).repartition(3), attributes=COLUMNS)
    for part in Rules, RuleCases:
        assert on_spark.part(part).to_tables() == model.part(part).to_tables()
