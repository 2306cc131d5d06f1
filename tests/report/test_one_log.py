"""The reports of `audit`, `changes` and `explain`."""

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from benchmarks import claims
from pdfa_spark import changes, explain
from tests.report import checks

pytestmark = pytest.mark.slow


def test_an_audit_shows_the_causes_of_its_summary_with_their_repairs(run, open_file, tmp_path):
    log, report = tmp_path / "orders.csv", tmp_path / "audit.html"
    usual = ["open", "check", "pack", "pay", "ship", "close"]
    traces = [usual] * 496 + [usual[:3] + usual[4:]] * 3 + [usual[:2] + usual[1:]]
    rows = (f"{case},{event}\n" for case, trace in enumerate(traces) for event in trace)
    log.write_text("".join(["case,event\n", *rows]))
    assert run("audit", log, "--report", log).code == 2
    told = run("audit", log, "--report", report).err.splitlines()
    causes = [line.split("  (as in")[0].split(maxsplit=1) for line in told if "(as in case" in line]

    page = open_file(report)
    flagged = next(checks.number(line) for line in told if line.startswith("Flagged"))
    expect(page.locator("#verdict")).to_contain_text(f"{flagged} of 500 cases flagged as deviant")
    assert [card[:2] for card in checks.cards(page)] == causes
    page.locator(".card .link").first.click()
    expect(page.locator("#canvas .repair").first).to_be_attached()
    page.get_by_text("Edit as a trace").click()
    expect(page.locator(".caveat")).to_contain_text("cannot judge")


def test_changes_are_on_a_timeline_and_each_leads_to_its_steps(open_file, tmp_path):
    traces = [
        ["open", "card" if at % 10 < (2 if 300 <= at < 600 else 8) else "cash", "close"] for at in range(900)
    ]
    found = changes(traces, report=tmp_path / "changes.html")["changes"]
    page = open_file(tmp_path / "changes.html")
    expect(page.locator("#verdict")).to_have_text("2 changes in 900 cases.")
    assert page.locator(".card .cause").all_inner_texts() == [
        f"{number}. From case {change['case_number']}" for number, change in enumerate(found, 1)
    ]
    expect(page.locator(".box", has_text="card").locator(".count")).to_have_text("×540")
    line = page.locator("#timeline .series").bounding_box()
    places = [page.locator(".moment rect").nth(at).bounding_box()["x"] for at in range(2)]
    assert [(x - line["x"]) / line["width"] for x in places] == pytest.approx([1 / 3, 2 / 3], abs=0.03)

    page.locator(".moment").first.click()
    expect(page.locator("#timeline figcaption")).to_contain_text("Change 1")
    expect(page.locator(".box.less .name")).to_have_text("card")
    page.locator(".moment").last.click()
    expect(page.locator(".box.more .name")).to_have_text("card")


def test_groups_that_differ_are_listed(run, open_file, tmp_path):
    rows = [
        f"{case},{event},{'north' if case % 3 else 'south'}\n"
        for case in range(300)
        for event in ("open", "card" if case % 3 else "cash")
    ]
    (tmp_path / "log.csv").write_text("".join(["case,event,region\n", *rows]))
    assert run("changes", tmp_path / "log.csv", "--by", "region", "--report", tmp_path / "by.html").code == 0
    page = open_file(tmp_path / "by.html")
    expect(page.locator("#verdict")).to_have_text("By region, “south” differs from “north”.")
    page.locator(".card button").click()
    cash = page.locator(".change", has_text="cash")
    expect(cash).to_contain_text("0 of 200 times in north, 100 of 100 times in south")
    expect(cash).to_contain_text("0% in north, 100% in south")
    assert ("open", "cash", 0, 1) in checks.marked_steps(page)
    assert page.locator("#panel .row .label").first.bounding_box()["width"] > 300  # not squeezed by the names

    changes(tmp_path / "log.csv", by="region", where="region = 'north'", report=tmp_path / "by.html")
    expect(open_file(tmp_path / "by.html").locator("#verdict")).to_contain_text(
        "Every case has the same region"
    )


def test_groups_of_other_dates_name_their_own_standard_and_its_limits(open_ready, tmp_path):
    random = np.random.default_rng(0)
    cases = claims.random_cases(2000, random)
    is_late, is_trial = cases["day"] > 150, cases["age"] > 55
    cases["release"] = np.where(is_late, "new", "old")
    cases["team"] = cases["release"] + np.where(is_trial, " trial", "")
    events = claims.events_of(cases, 0.1 + 0.3 * is_late + 0.5 * is_trial, random)
    contrasts = changes(events, by="team", report=tmp_path / "by.html").contrasts
    page = open_ready(tmp_path / "by.html")
    expect(page.locator("#verdict")).to_contain_text("2 of 2 groups differ from the largest group of their")
    assert page.locator(".card .cause").all_inner_texts() == [
        f"“{row.group}” against “{row.against}”" for row in contrasts
    ]
    expect(page.locator("#caveats")).to_contain_text("cases that began at about the same time")

    changes(events, by="release", report=tmp_path / "by.html")
    expect(open_ready(tmp_path / "by.html").locator("#caveats")).to_contain_text("may be a change over time")


def test_each_rule_is_listed_and_lies_on_the_branch_that_it_decides(open_ready, tmp_path):
    def events(case):
        return ["apply", "review" if case % 100 >= 70 else "approve", "close"]

    rows = [
        {"case": case, "event": event, "<b>sum": case % 100} for case in range(600) for event in events(case)
    ]
    log = pa.Table.from_pylist(rows)
    (rule,) = explain(log, report=tmp_path / "rules.html").rules
    page = open_ready(tmp_path / "rules.html")
    assert page.locator(".rules .cause").all_inner_texts() == [f"1. {rule.text}"]
    expect(page.locator(".arrow-label")).to_contain_text(f"1. <b>sum {rule.condition}")
    expect(page.locator("#caveats")).to_contain_text("gives the outcome away")
    assert checks.marked_steps(page) == [("apply", rule.event, rule.share_with, rule.share_without)]

    (rule,) = explain(log, reaches="review", report=tmp_path / "rules.html").rules
    page = open_ready(tmp_path / "rules.html")
    expect(page.locator("#verdict")).to_have_text("1 rule on review (30% overall) in 600 cases.")
    expect(page.locator(".box:has(.rule) .name")).to_have_text(rule.after or "Start")


def test_the_rules_of_the_date_are_drawn_if_there_are_no_others(open_ready, tmp_path):
    random = np.random.default_rng(0)
    cases = claims.random_cases(1000, random)
    events = claims.events_of(cases, np.where(cases["day"] > 120, 0.6, 0.1), random)
    found = explain(events, report=tmp_path / "rules.html")
    page = open_ready(tmp_path / "rules.html")
    expect(page.locator("#panel .title")).to_have_text("No value makes a difference beyond the date")
    assert page.locator("#canvas .rule").count() == len(found.periods) > 0
