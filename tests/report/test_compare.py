"""The page of two models: every changed arrow is marked, with its own share of its box."""

from playwright.sync_api import expect

from pdfa_spark import learn
from tests.report import checks


def test_a_swap_is_marked_after_each_kind_of_payment_and_a_new_event_is_found(open_report):
    first = [["Order", paid, "Pack", "Ship"] for paid in ("Card", "Cash")] * 300
    second = [["Order", paid, "Ship", "Pack", "Survey"] for paid in ("Card", "Cash")] * 200
    page = open_report(learn(first), compare=learn(second))
    assert set(checks.marked_steps(page)) >= {
        (paid, *change) for paid in ("Card", "Cash") for change in [("Pack", 1, 0), ("Ship", 0, 1)]
    }
    assert checks.check_compared_events(page, first, second) == 8
    expect(page.locator("#panel .row").first).to_have_text("Survey400 cases")
    checks.search(page, "Survey")
    assert checks.rows(page, ".figures", column=1) == {"Times": 400, "Cases": 400}
    expect(page.locator(".box.selected")).to_contain_text("Survey")


def test_a_box_has_its_own_shares_where_the_change_is_in_some_of_its_cases(open_report):
    def log(end_of_north):
        return [["north", "pay", "pack", end_of_north]] * 200 + [["south", "pay", "pack", "ship"]] * 600

    page = open_report(learn(log("ship")), compare=learn(log("hold")))
    assert sorted(checks.marked_steps(page)) == [("pack", "hold", 0, 0.25), ("pack", "ship", 1, 0.75)]


def test_the_false_alarm_rate_is_that_of_diff(open_report):
    first, second = (learn([["a", "b"]] * often + [["a", "c"]] * (1000 - often)) for often in (500, 600))
    assert first.diff(second).changed and not first.diff(second, false_alarm_rate=1e-6).changed
    page = open_report(first, compare=second, false_alarm_rate=1e-6)
    expect(page.locator("#verdict")).to_contain_text("unchanged")
    assert checks.marked_steps(page) == []
