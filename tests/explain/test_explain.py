"""`explain`, against planted rules and against figures that pandas counts."""

import json

import numpy as np
import pandas as pd
import pytest

import pdfa_spark
from benchmarks import claims
from pdfa_spark import InputError
from pdfa_spark.questions.explain import reading
from pdfa_spark.questions.explain.tuning import TUNING


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def cases(random):
    return claims.random_cases(2000, random)


def having(events, cases, event):
    return cases["case"].isin(events["case"][events["event"] == event])


@pytest.mark.parametrize("kind", claims.KINDS)
@pytest.mark.parametrize("reaches", [None, "Reject"])
def test_a_planted_rule_is_first(kind, reaches):
    log = claims.Claims.planted(kind, seed=0)
    assert log.check(pdfa_spark.explain(log.events, reaches=reaches).rules) == (True, True)


def test_either_of_two_conditions_is_two_plain_rules(random):
    cases = claims.random_cases(4000, random)
    chances = np.where((cases["amount"] > 1500) | (cases["channel"] == "web"), 0.6, 0.1)
    channel, amount = pdfa_spark.explain(claims.events_of(cases, chances, random)).rules
    assert (channel.value, amount.low) == ("web", pytest.approx(1500, rel=0.05))


def test_independent_columns_give_no_rule_and_ids_are_left_out(cases, random):
    events = claims.events_of(cases.assign(receipt=random.permutation(len(cases))), 0.2, random)
    result = pdfa_spark.explain(events.assign(row=[f"r{number}" for number in range(len(events))]))
    assert (result.rules, result.periods, result.ids) == ([], [], ["receipt", "row"])
    assert result.attributes == ["amount", "age", "department", "channel", "vendor", "clerk"]


def test_any_of_several_events_is_one_outcome(cases, random):
    is_legal = cases["department"] == "Legal"
    events = claims.events_of(cases, np.where(is_legal, 0.5, 0.1), random)
    is_rejected = having(events, cases, "Reject")
    events.loc[(events["event"] == "Reject") & (events["channel"] == "web"), "event"] = "Refuse"
    result = pdfa_spark.explain(events, reaches=["Reject", "Refuse"])
    [rule] = result.rules
    assert (rule.attribute, rule.value, rule.cases) == ("department", "Legal", is_legal.sum())
    assert [result.share, rule.share_with, rule.share_without] == pytest.approx(
        [is_rejected.mean(), is_rejected[is_legal].mean(), is_rejected[~is_legal].mean()]
    )


def test_a_delay_shows_in_the_wait_the_span_and_the_long_cases(cases, random):
    events = claims.events_of(cases, 0.1, random, days_to_pay=np.where(cases["channel"] == "mail", 3, 1))
    times = events.pivot(index="case", columns="event", values="time").loc[cases["case"]]
    is_mail = (cases["channel"] == "mail").to_numpy()
    for first, options in ("Approve", {}), ("Submit", {"between": ("Submit", "Pay")}):
        rule = pdfa_spark.explain(events, complete=True, **options).rules[0]
        seconds = (times["Pay"] - times[first]).dt.total_seconds()
        assert rule.value == "mail"
        assert [rule.wait_with, rule.wait_without] == pytest.approx(
            [seconds[is_mail].median(), seconds[~is_mail].median()], rel=0.01
        )
    result = pdfa_spark.explain(events, longer_than="3d", complete=True)
    is_long = times.max(axis=1) - times.min(axis=1) > pd.Timedelta(days=3)
    assert result.rules[0].value == "mail"
    assert result.share == pytest.approx(is_long.mean())


def test_flagged_cases_are_traced_to_their_value(cases, random):
    model = pdfa_spark.learn(claims.events_of(cases, 0.1, random))
    events = claims.events_of(cases, 0.1, random)
    is_skipped = (
        (events["event"] == "Approve") & (events["department"] == "Stores") & (events["age"] % 3 == 0)
    )
    events = events[~is_skipped]
    result = pdfa_spark.explain(events, flagged_by=model, attributes="department,channel")
    assert [rule.value for rule in result.rules] == ["Stores"]
    assert result.share == pytest.approx(model.check(events).anomalies / len(cases), abs=0.002)


@pytest.mark.parametrize("reaches", [None, "Reject"])
def test_a_value_that_comes_with_the_outcome_explains_nothing(cases, random, reaches):
    events = claims.events_of(cases, 0.3, random)
    events["reason"] = events["event"].map({"Reject": "too late", "Approve": "fine"})
    events["desk"] = np.where(events["event"] == "Reject", "appeals", "front")
    assert pdfa_spark.explain(events, reaches=reaches).rules == []


def test_a_case_attribute_that_gives_the_outcome_away_hides_no_rule(cases, random):
    is_rejected = random.random(len(cases)) < np.where(cases["department"] == "Legal", 0.5, 0.1)
    events = claims.events_of(cases.assign(result=np.where(is_rejected, "no", "yes")), is_rejected, random)
    rules = pdfa_spark.explain(events, reaches="Reject").rules
    assert [(rule.attribute, rule.gives_away) for rule in rules] == [("department", False), ("result", True)]


@pytest.mark.parametrize("reaches", [None, "Reject"])
def test_a_department_that_joined_after_a_change_is_not_blamed(cases, random, reaches):
    cases["department"] = cases["department"].mask((cases["day"] > 130) & (cases["age"] > 35), "New")
    events = claims.events_of(cases, np.where(cases["day"] > 120, 0.5, 0.1), random)
    result = pdfa_spark.explain(events, reaches=reaches)
    assert result.rules == []
    assert abs((result.periods[0].low - claims.START.timestamp()) / 86_400 - 120) < 4


@pytest.mark.parametrize(
    ("column", "spell"),
    [
        ("cost_per_unit", str),
        ("amount", "{:,.2f}".format),
        ("amount", lambda number: f"{number:,.2f}".translate(str.maketrans(",.", ".,"))),
    ],
)
def test_amounts_are_read_as_exports_spell_them(cases, random, column, spell):
    events = claims.events_of(cases, np.where(cases["amount"] > 1500, 0.7, 0.1), random)
    events[column] = events.pop("amount").map(spell)
    [rule] = pdfa_spark.explain(events, reaches="Reject").rules
    assert (rule.attribute, rule.low) == (column, pytest.approx(1500, rel=0.03))


def test_values_stay_text(cases, random):
    cases["account"] = random.choice(["007", "7", "8", "9", "<b>=1+1\x1b[2J"], len(cases))
    events = claims.events_of(
        cases, cases["account"].map({"007": 0.7, "<b>=1+1\x1b[2J": 0.4}).fillna(0.05), random
    )
    rules = pdfa_spark.explain(events, reaches="Reject").rules
    assert [rule.value for rule in rules] == ["007", "<b>=1+1\x1b[2J"]
    assert all(rule.text.isprintable() for rule in rules)


@pytest.mark.parametrize(
    ("column", "secret"),
    [("link", "/cb?token=hunter2"), ("password", "hunter2"), ("by", "hunter2@example.org")],
)
def test_secrets_are_masked(cases, random, run, tmp_path, column, secret):
    cases[column] = random.choice([secret, "one", "two"], len(cases))
    log, page = tmp_path / "claims.csv", tmp_path / "page.html"
    claims.events_of(cases, np.where(cases[column] == secret, 0.6, 0.1), random).to_csv(log, index=False)
    result = run("explain", log, "--json", "--report", page)
    assert json.loads(result.out)["rules"][0]["attribute"] == column
    assert "hunter2" not in result.out + result.err + page.read_text()


def test_a_large_log_is_searched_in_a_sample_and_counted_whole(cases, random, monkeypatch):
    monkeypatch.setattr(reading, "TUNING", TUNING._replace(sample_events=3000))
    is_legal = cases["department"] == "Legal"
    events = claims.events_of(cases, np.where(is_legal, 0.5, 0.02), random)
    result = pdfa_spark.explain(events, reaches="Reject")
    assert result.sampled < result.cases / 2
    assert result.rules[0].cases == is_legal.sum()
    assert result.rules[0].share_with == pytest.approx(having(events, cases, "Reject")[is_legal].mean())


def test_spark_finds_the_same(spark, monkeypatch):
    monkeypatch.setattr(reading, "TUNING", TUNING._replace(sample_events=8000))
    events = claims.Claims.planted("pair", seed=1, count=3000).events
    expected = pdfa_spark.explain(events, engine="embedded")
    assert len(expected.rules) == 2
    assert pdfa_spark.explain(spark.createDataFrame(events).repartition(3)) == expected


def test_the_command_speaks_of_association(run, tmp_path):
    claims.Claims.planted("category", seed=0, count=1000).events.to_csv(tmp_path / "log.csv", index=False)
    out = run("explain", tmp_path / "log.csv", "--reaches", "Reject").out
    assert "1. after Submit, when department = Legal: Reject" in out
    assert "association" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reaches": "pai"}, 'Did you mean "pay"'),
        ({"reaches": "pay", "longer_than": "1d"}, "Give one target"),
        ({"longer_than": "1d"}, "needs times"),
        ({"between": ["pay"]}, "two events"),
        ({"top": 0}, "1 or more"),
    ],
)
def test_a_wrong_question_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        pdfa_spark.explain([["open", "pay"], ["open"]], **options)
