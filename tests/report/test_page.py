"""Finding one's way in the page, and what it shows of a second model and of odd names."""

from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from pdfa_spark import learn
from pdfa_spark.example.shop import as_csv, ordinary_orders
from pdfa_spark.report.inline import model_html
from pdfa_spark.traces.batch import Batch
from tests.report import checks


def test_a_case_shows_its_repair_and_back_restores_the_view(open_report, shop, faulty_orders):
    page = open_report(shop, faulty_orders)
    page.click("#zoom-in")
    page.locator("#panel").evaluate("panel => panel.scrollTop = 60")
    before = page.locator(".start").bounding_box()
    example = page.locator(".card", has_text="skipped Invoice sent").locator(".link").first
    case = example.inner_text()
    example.press("Enter")
    expect(page.locator(".added .event")).to_have_text(["Invoice sent", "Invoice paid"])
    expect(page.locator(".box.repair .name")).to_have_text(["Invoice sent", "Invoice paid"])
    expect(page.locator(".box", has=page.locator(".tag.alarm"))).to_contain_text("Delivered")

    page.get_by_text("Copy the events").press("Enter")
    page.get_by_role("tab", name="Trace").click()
    page.locator("#trace-input").press("ControlOrMeta+v")
    expect(page.locator(".outcome")).to_have_text("Flagged. Stopped early after Delivered")
    page.click("#back")
    expect(page.locator("#panel .title")).to_have_text(f"Case {case}")
    page.go_back()
    expect(example).to_be_focused()
    assert page.locator("#panel").evaluate("panel => panel.scrollTop") == 60
    assert page.locator(".start").bounding_box() == before


def test_every_change_is_listed_marked_and_told_apart(open_report):
    def traces(often):
        batch = Batch.from_lists([[f"door {door}", f"{way}{door}"] for door in range(7) for way in "ab"])
        return replace(batch, weights=np.tile([often, 200_000 - often], 7))

    page = open_report(learn(traces(99_020)), compare=learn(traces(100_980)))
    expect(page.locator("#verdict")).to_contain_text("has changed")
    cards = page.locator(".change").all_text_contents()
    assert len(set(cards)) == len(cards) == 14
    assert sum("49.5% → 50.5%" in card for card in cards) == 7
    expect(page.locator(".arrow:is(.more, .less)")).to_have_count(14)
    assert checks.overlaps(page) == []


def test_a_changed_wait_is_marked_on_its_step(open_report):
    def model(minutes):
        batch = Batch.from_lists([["pack", "ship", "deliver"]] * 100)
        clock = np.arange(100)[:, None] * 1440 + [0, minutes, minutes + 5]
        return learn(replace(batch, times=clock.ravel() * 60_000_000), complete=True)

    page = open_report(model(10), compare=model(40))
    expect(page.locator(".change")).to_contain_text("10 min → 40 min slowerpack → ship")
    expect(page.locator(".arrow-label.wait")).to_have_text("10 min → 40 min")
    expect(page.locator(".arrow.wait")).to_contain_text("pack → ship")


def test_the_command_takes_a_second_model_and_data(run, open_file, shop, tmp_path):
    shop.save(tmp_path / "model")
    (tmp_path / "new.csv").write_bytes(as_csv(ordinary_orders(20)))
    paths = [tmp_path / name for name in ("model", "model", "new.csv")]
    assert run("report", *paths, "-o", tmp_path / "both.html").code == 0
    page = open_file(tmp_path / "both.html")
    expect(page.locator("#panel")).to_contain_text("No change")
    page.get_by_role("tab", name="Anomalies").click()
    expect(page.locator("#panel")).to_contain_text("No more alarms")


def test_odd_names_show_as_typed(open_report, odd_names):
    title = "</title><i>$data</i>"
    page = open_report(learn([odd_names] * 50), [odd_names, odd_names[::-1]], title=title)
    assert page.title() == page.inner_text("h1") == title
    assert set(page.locator("#canvas .name").all_inner_texts()) >= set(odd_names)
    page.get_by_role("tab", name="Trace").click()
    page.fill("#trace-input", ", ".join(odd_names))
    expect(page.locator(".outcome")).to_have_text("Not flagged.")
    assert page.locator(".step .event").all_inner_texts()[:-1] == odd_names
    expect(page.get_by_text("bold", exact=True)).to_have_count(0)


def test_a_notebook_shows_a_model_as_its_graph(open_file, shop, tmp_path):
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{model_html(shop)}', "utf-8")
    frame = open_file(tmp_path / "cell.html").frame_locator("iframe")
    expect(frame.locator(".box", has_text="Order placed")).to_be_visible(timeout=20_000)
