"""The page's figures and sentences, against a plain count of the log and against `score`."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.cut_cases import as_table, days, orders
from pdfa_spark import learn
from pdfa_spark.core.wording import duration
from pdfa_spark.detectors.waits.cases import KeptCases
from pdfa_spark.example.shop import as_csv, ordinary_orders
from pdfa_spark.model.record import Model
from tests.report import checks

pytestmark = pytest.mark.slow


def seconds_in(page, section, label):
    text = page.locator(f"{section} .row", has_text=label).first.locator(".figure").first.inner_text()
    return checks.seconds(text)


def test_counts_causes_and_cases_are_those_of_the_logs(open_report, shop, faulty_orders):
    training, scored = ordinary_orders(3000).events().to_pylist(), faulty_orders.events().to_pylist()
    cases = {str(at + 1): trace for at, trace in enumerate(scored)}
    scores = shop.score(faulty_orders).to_pylist()
    page = open_report(shop, faulty_orders)
    expect(page.locator(".box", has_text="Card declined").locator(".badge")).to_have_text("9")
    expect(page.locator(".start .count")).to_have_text("×500")  # of the log that the red numbers count
    checks.check_causes(page, cases, scores, shop.check(faulty_orders))
    checks.check_cases(page, cases, list({row["reason"]: row for row in scores if row["anomaly"]}.values()))
    checks.check_events(page, training, ["Order cancelled"], column=0)
    checks.search(page, "Packed")
    assert checks.rows(page, ".followers") == Counter(
        b for trace in scored for a, b in pairwise([*trace, checks.END]) if a == "Packed"
    )
    checks.check_journeys(page, training)
    checks.check_boxes(page, shop, training, most=2)

    checks.search(page, "printer")
    expect(page.locator(".card")).to_contain_text(
        re.compile(r"new event Label printer error\d+ after Packed")
    )
    errors = sum(trace.count("Label printer error") for trace in scored)
    assert checks.rows(page, ".found-new") == {"Label printer error after Packed": errors}
    checks.search(page, "no such case")
    expect(page.locator("#panel")).to_contain_text("No case of the scored log has the id")

    page.locator("#view-switch").get_by_text("Process").click()
    page.locator(".arrow", has_text="Out of stock → Restocked").locator("polygon").click()
    examples = page.locator(".examples .link").all_inner_texts()
    assert examples and all(("Out of stock", "Restocked") in pairwise(cases[case]) for case in examples)


def test_waits_bottlenecks_and_the_time_left_are_those_of_the_log(open_report, shop, faulty_orders):
    batch = ordinary_orders(3000)
    times = np.split(batch.times / 1e6, batch.offsets[1:-1])
    waits, left = {}, []
    for trace, clock in zip(batch.events().to_pylist(), times, strict=True):
        for pair, wait in zip(pairwise(trace), np.diff(clock), strict=True):
            waits.setdefault(pair, []).append(wait)
        left += [clock[-1] - clock[at] for at, event in enumerate(trace) if event == "Restocked"]
    page = open_report(shop, faulty_orders)
    page.get_by_role("tab", name="Time").click()
    expect(page.locator(".slow-cases")).to_contain_text("5 cases flagged as too slow")
    assert page.inner_text("#log-switch [aria-pressed=true]") == "Scored"  # since it has delays
    expect(page.locator(".bottlenecks")).not_to_contain_text("Days off")
    page.locator("#log-switch").get_by_text("Training").click()
    page.get_by_role("tab", name="Time").click()
    costliest = max(waits, key=lambda pair: sum(waits[pair]))
    share = sum(waits[costliest]) / sum(map(sum, waits.values()))
    expect(page.locator(".bottlenecks button").first).to_contain_text(
        f"{' → '.join(costliest)}{share:.0%} of all"
    )

    box = page.locator(".box", has_text="Restocked")
    expect(box.locator(".count")).to_contain_text("days")
    box.click()
    usual = np.median(waits["Out of stock", "Restocked"])
    assert seconds_in(page, ".figures", "Usual wait") == pytest.approx(usual, rel=0.1)
    assert seconds_in(page, ".time-left", "Usually") == pytest.approx(np.median(left), rel=0.1)


def test_a_clean_day_has_no_red_and_the_page_says_what_it_was_made_from(open_report, shop, tmp_path):
    bad_rows = b"order-1,,2025-01-06 00:00:00\n" * 3
    (tmp_path / "tuesday.csv").write_bytes(as_csv(ordinary_orders(300, first=3000), 3000) + bad_rows)
    page = open_report(
        shop, tmp_path / "tuesday.csv", false_alarm_rate=0.05, skip_bad_rows=True, running=True
    )
    expect(page.locator("#verdict")).to_contain_text(
        re.compile(r"normal: [1-9]\d* of 300 .* no more than chance")
    )
    expect(page.locator(".flagged, .badge, #canvas .alarm").locator("visible=true")).to_have_count(0)
    expect(page.locator("#made-from")).to_contain_text(
        re.compile(r"tuesday.csv \(300 cases, .* 2025-02-06 to")
    )
    expect(page.locator("#caveats")).to_contain_text(re.compile("3 bad rows .* may still be running"))


def test_a_small_training_log_promises_no_more_than_it_can(open_report):
    page = open_report(learn([["a", "b"]] * 40), [["a", "b"]] * 33 + [["b", "a"]] * 9)
    expect(page.locator("#verdict")).to_contain_text("Cannot tell whether this run is normal: 9 of 42")
    expect(page.locator("#caveats")).to_contain_text("too small to rule out chance")
    expect(page.locator(".card .size")).to_be_visible()
    page = open_report(learn([["a"]]), [["a"]])
    expect(page.locator("#caveats")).to_contain_text("only 1 case, and may flag many normal ones")


def test_cut_cases_are_counted_and_an_open_one_does_not_end(open_report):
    events = as_table(orders(-20, 21))
    model = learn(days(events, 0, 20))
    page = open_report(model, days(events, 20, 21))
    fit = model.evaluate(days(events, 20, 21))
    expect(page.locator("#panel")).to_contain_text(
        f"{fit['began_earlier']:,} cases began before the input, and {fit['open']:,} cases may still be open"
    )
    first = page.locator(".box:not(.start)").first
    first.click()
    followers = checks.rows(page, ".followers")
    assert followers["still open"] > 0 and checks.END not in followers


def test_a_large_alphabet_opens_on_real_journeys_and_a_sample_is_marked(open_report):
    random = np.random.default_rng(0)
    traces = [[f"page {page}" for page in random.integers(0, 200, 6)] for _ in range(1000)]
    page = open_report(learn(traces + [["home", "news", "scores", "exit"]] * 80, budget=3000))
    assert page.inner_text("#view-switch [aria-pressed=true]") == "Journeys"
    assert page.locator(".stack", has_text="home").locator(".count").all_inner_texts() == ["≈80"] * 4
    expect(page.locator("#caveats")).to_contain_text("estimated from the sample")


def test_waits_from_a_sample_are_marked_on_the_graph_and_in_the_panel(open_report, shop):
    kept = shop.part(KeptCases)
    sample = replace(kept.take(np.arange(300)), stands_for=10.0)
    page = open_report(Model(shop.automaton, summary=shop.summary, parts=shop.parts.adding(sample)))
    page.get_by_role("tab", name="Time").click()
    box = page.locator(".box", has_text="Restocked")
    expect(box.locator(".count")).to_contain_text("≈")
    box.click()
    expect(page.locator(".figures .row", has_text="Usual wait")).to_contain_text("≈")
    waits = sum(trace.count("Restocked") for trace in sample.batch.events().to_pylist())
    assert page.locator(".figures .row", has_text="rest on").locator(".figure").inner_text() == str(waits)
    expect(page.locator("#caveats")).to_have_text("Times marked ≈ are those of a sample of 300 cases.")

    halves = [amount * 86_400 for amount in (1.25, 1.75, 72.5, 73.5)]
    shown = page.evaluate("all => all.map(duration)", halves)
    assert [text.split() for text in shown] == [duration(seconds).split() for seconds in halves]
