"""The page of a log of spans."""

from playwright.sync_api import expect

from benchmarks.call_graphs import Fault, System
from pdfa_spark import learn
from tests.report import checks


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
