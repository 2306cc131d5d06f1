"""The layout and the camera, on each kind of screen and on paper."""

import re

import pytest
from playwright.sync_api import expect

from pdfa_spark import learn
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.record import Model
from tests.report import checks


def test_a_large_model_opens_on_its_main_paths_and_the_slider_adds_more(open_report):
    page = open_report(Model(random_pdfa(300)))
    main, opening = page.locator(".box").count(), page.inner_text("#shown")
    assert 10 <= main <= 35 and checks.overlaps(page) == []
    expect(page.locator("#caveats")).to_contain_text("that it generated")

    page.click("#zoom-in")
    page.click("#zoom-in")
    width = page.locator(".start").bounding_box()["width"]
    page.fill("#detail", str(int(page.input_value("#detail")) + 4))
    expect(page.locator("#shown")).not_to_have_text(opening)
    assert page.locator(".box").count() > main and checks.overlaps(page) == []
    page.set_viewport_size({"width": 1200, "height": 600})
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.locator(".start").bounding_box()["width"] == pytest.approx(width, abs=0.5)


def test_the_graph_pans_zooms_and_shows_traffic_as_width(open_report):
    arcs = [(0, "often", 0.9, 1), (0, "seldom", 0.1, 2), (1, None, 1, -1), (2, None, 1, -1)]
    page = open_report(Model(Automaton.from_arcs(arcs)))
    often, seldom = (
        float(page.locator(".arrow", has_text=name).locator(".line").get_attribute("stroke-width"))
        for name in ("often", "seldom")
    )
    assert often > 2 * seldom

    before = page.locator(".start").bounding_box()
    page.mouse.move(100, 200)
    page.mouse.down()
    page.mouse.move(160, 230)
    page.mouse.up()
    after = page.locator(".start").bounding_box()
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((60, 30), abs=1)
    page.keyboard.press("ArrowRight")
    assert page.locator(".start").bounding_box()["x"] == pytest.approx(before["x"], abs=1)
    page.keyboard.press("+")
    assert page.locator(".start").bounding_box()["width"] > 1.2 * before["width"]


def test_search_draws_an_event_that_the_slider_hides(open_report, shop):
    page = open_report(shop)
    page.fill("#detail", "0")
    expect(page.locator(".box", has_text="Reminder sent")).to_have_count(0)
    page.fill("#search", "remind")
    expect(page.locator(".box.selected", has_text="Reminder sent")).to_be_in_viewport()
    page.locator(".box", has_text="Reminder sent").press("Enter")
    page.locator("#panel summary").click()
    expect(page.locator("#panel")).to_contain_text("They differ most")


def test_print_dark_mode_and_a_phone(open_report, shop, faulty_orders):
    def background():
        return max(
            map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor")))
        )

    page = open_report(shop, faulty_orders)
    page.click("#zoom-in")
    page.emulate_media(color_scheme="dark")
    assert background() < 60
    page.emulate_media(media="print")
    drawing, room = (page.locator(part).bounding_box() for part in ("#canvas", "#viewport"))
    assert background() == 255 and drawing["width"] <= 681
    assert room["y"] <= drawing["y"] and drawing["y"] + drawing["height"] <= room["y"] + room["height"]

    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 390, "height": 700})
    page.locator(".card .link").first.click()
    expect(page.locator("#panel .title")).to_be_in_viewport()
    expect(page.locator(".box.alarm")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_long_names_differ_and_a_late_blamed_event_is_shown(open_report):
    long_names = [f"{'GET /a/very/long/path/' * 6}{name}/{'and/more/' * 9}" for name in ("orders", "users")]
    cycle = [*long_names, "שלום (עולם)!"]
    page = open_report(
        learn([cycle * turns for turns in range(400, 600, 5)]),
        [[*cycle * 500, cycle[0], "crash", *cycle[1:]]],
    )
    names = page.locator(".box:not(.start) .name")
    assert sum("orders" in name for name in names.all_inner_texts()) == 1
    assert sum("users" in name for name in names.all_inner_texts()) == 1
    assert names.filter(has_text="שלום").first.evaluate("name => getComputedStyle(name).direction") == "rtl"
    checks.search(page, "1")
    expect(page.locator(".step.alarm")).to_contain_text("1,502crash")
    expect(page.locator(".step.alarm")).to_be_in_viewport()
    expect(page.locator(".box.alarm")).to_have_text("crash")
    folded = page.locator("details .step").count()
    printed = "dispatchEvent(new Event('beforeprint')), document.querySelectorAll('details .step').length"
    assert page.evaluate(printed) > folded


def test_back_works_after_a_reload_and_after_a_double_click(open_report, shop, faulty_orders):
    page = open_report(shop, faulty_orders)
    opening = page.inner_text("#panel .title")
    page.locator(".card > button").first.click()
    cause = page.inner_text("#panel .title")
    page.locator("#panel .row .link").first.click()
    expect(page.locator("#panel .title")).to_contain_text("Case ")
    case = page.inner_text("#panel .title")
    page.reload()
    expect(page.locator("#panel .title")).to_have_text(case)
    page.click("#back")
    expect(page.locator("#panel .title")).to_have_text(cause)
    page.go_back()
    expect(page.locator("#panel .title")).to_have_text(opening)

    for target in ".box:has-text('Packed')", ".card > button", "[role=tab]:has-text('About')":
        page.locator(target).first.dblclick()
        expect(page.locator("#panel")).not_to_contain_text(opening)
        page.click("#back")
        expect(page.locator("#panel .title")).to_have_text(opening)


def test_enter_on_a_box_leads_to_its_panel_and_escape_back(open_report, shop):
    page = open_report(shop)
    page.locator(".box", has_text="Packed").first.press("Enter")
    expect(page.locator("#panel")).to_be_focused()
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('#panel') !== null")
    page.keyboard.press("Escape")
    expect(page.locator(".box.selected")).to_be_focused()


def test_a_print_unfolds_the_lists_and_a_phone_shows_the_start_and_the_legend(
    open_report, shop, faulty_orders
):
    page = open_report(shop, faulty_orders)
    page.set_viewport_size({"width": 390, "height": 700})
    page.reload()
    expect(page.locator(".start")).to_be_in_viewport(ratio=1)
    for part in page.locator("#shown, #signs > span").all():
        expect(part).to_be_in_viewport(ratio=1)

    page.emulate_media(media="print")
    for row in shop.score(faulty_orders, only_anomalies=True).to_pylist():
        expect(page.locator("details").get_by_text(row["case"], exact=True).first).to_be_visible()
