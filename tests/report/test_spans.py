"""The page of a log of spans."""

from dataclasses import replace

from playwright.sync_api import expect

from benchmarks.call_graphs import Fault, System
from pdfa_spark import learn
from tests.report import checks
from tests.spans.shop import SHOP


def test_the_suspect_comes_first_and_leads_to_its_slowest_traces(open_report):
    system = System.drawn(1, 6)
    model, spans = (
        learn(system.spans(300, seed=1)),
        system.spans(100, seed=2, fault=Fault("links in", "service-c")),
    )
    (suspect, *_) = model.check(spans).slow_services
    page = open_report(model, spans)
    expect(page.locator("#verdict")).to_contain_text("abnormal: the suspect is service-c")
    expect(page.locator(".card").first).to_contain_text("service-c")
    expect(page.locator(".service.selected")).to_contain_text("service-c")
    expect(page.locator(".waterfall > p")).to_contain_text(f"Trace {suspect.examples[0]} took")
    expect(page.locator(".span.slow", has_text="→ service-c").first).to_be_in_viewport()
    checks.check_calls(page, spans)

    page.locator(".suspect > button").first.click()
    assert page.locator(".worst-traces .link").all_inner_texts() == suspect.examples
    page.locator(".worst-traces .row").last.click()
    expect(page.locator(".waterfall > p")).to_contain_text(f"Trace {suspect.examples[-1]} took")
    page.locator("#view-switch").get_by_text("Events").click()
    expect(page.locator(".start")).to_be_in_viewport()


def test_a_run_that_is_abnormal_for_one_service_alone_says_so(open_report):
    system = replace(SHOP, error_share=0.005)
    model, spans = learn(system.spans(600, 1)), system.spans(200, 2, Fault("errors", "stock", share=0.3))
    summary = model.check(spans)
    assert summary.excess_loss and not (summary.excess_alarms or summary.excess_new_events)
    page = open_report(model, spans)
    expect(page.locator("#verdict")).to_contain_text("The spans of stock are far worse than usual")
    expect(page.locator("#panel .title")).to_have_text("A service is far worse than usual")
