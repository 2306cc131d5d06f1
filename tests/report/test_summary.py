"""The page as a view of a run's summary, and its answer for any case."""

import json
import re
import shlex

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from benchmarks.cut_cases import as_table, days, orders
from pdfa_spark import learn
from pdfa_spark.report import statuses
from pdfa_spark.report.tuning import Tuning
from tests.report import checks

pytestmark = pytest.mark.slow

USUAL = ["open", "EP", "close"]


@pytest.fixture(scope="module")
def events():
    """Orders that last about four days."""
    return as_table(orders(-20, 23))


@pytest.fixture(scope="module")
def model(events):
    return learn(days(events, 0, 20), engine="embedded")


def test_after_a_page_at_night_it_has_the_summary_the_command_and_the_earlier_runs(
    run, open_ready, events, model, tmp_path
):
    saved, state, log = tmp_path / "it's $(my) model", tmp_path / "state", tmp_path / "night.parquet"
    model.save(saved)
    for day in 20, 21:
        model.check(days(events, day, day + 1), state=state)
    night = days(events, 22, 23)
    is_renamed = pc.and_(pc.equal(night["event"], "Packed"), pc.ends_with(night["case"], "7"))
    pq.write_table(night.set_column(1, "event", pc.if_else(is_renamed, "Boxed", night["event"])), log)
    summary = json.loads(
        run("score", saved, log, "--state", state, "--json", "-o", tmp_path / "rows.parquet").out
    )
    scores = pq.read_table(tmp_path / "rows.parquet").to_pylist()
    before = {file: file.read_bytes() for file in state.rglob("*") if file.is_file()}

    def open_night():
        assert run("report", saved, log, "--state", state, "-o", tmp_path / "night.html").code == 0
        return open_ready(tmp_path / "night.html")

    page = open_night()
    assert {file: file.read_bytes() for file in state.rglob("*") if file.is_file()} == before
    expect(page.locator("#verdict")).to_contain_text(
        f"abnormal: {summary['anomalies']} of {summary['traces']:,} cases flagged for the first time"
    )
    cards = checks.cards(page)
    assert [(checks.number(size), text) for size, text, *_ in cards] == [
        (cause["cases"], cause["text"]) for cause in summary["causes"]
    ]
    runs = json.loads(run("info", state, "--json").out)["runs"]
    assert [bar.split(": ")[1] for bar in page.locator(".night title").all_text_contents()] == [
        f"{each['verdict']}, {each['alarms']} alarm{'s' * (each['alarms'] != 1)}" for each in runs
    ]
    kinds = {(row["anomaly"], row["new_alarm"], row["open"], row["began_earlier"]): row for row in scores}
    checks.check_statuses(page, kinds.values())

    command = shlex.split(cards[0][2])
    assert command == ["pdfa-spark", "accept", str(saved), summary["causes"][0]["id"]]
    assert run("report", saved, "--state", state, "-o", tmp_path / "runs.html").code == 0
    assert checks.cards(open_ready(tmp_path / "runs.html"))[0][:3] == cards[0][:3]
    assert run(*command[1:]).code == 0
    page = open_night()
    expect(page.locator("#verdict")).to_contain_text("This run is normal")
    ((_, text, command, _),) = checks.cards(page, ".accepted")
    assert text == "new event Boxed" and command.endswith(" --remove")

    refused = run("report", saved, log, "--state", tmp_path / "misspelt", "-o", tmp_path / "night.html")
    assert refused.code == 2 and "holds no state" in refused.err and not (tmp_path / "misspelt").exists()


def test_cut_cases_are_listed_and_drawn_as_what_they_are(open_report, events, model):
    scores = model.score(days(events, 20, 21)).to_pylist()
    page = open_report(model, days(events, 20, 21))
    for label, column in ("Cases that began earlier", "began_earlier"), ("Open cases", "open"):
        listed = page.locator("details", has_text=label)
        listed.locator("summary").click()
        checks.show_all(page)
        assert sorted(listed.locator("bdi.link").all_text_contents()) == sorted(
            row["case"] for row in scores if row[column]
        )
    earlier = sum(row["began_earlier"] for row in scores)
    expect(page.locator(".start .tag")).to_have_text(f"{earlier:,} earlier")
    page.click(".start")
    assert checks.rows(page, ".followers") == {
        "Order placed": len(scores) - earlier,
        "began earlier": earlier,
    }
    checks.search(page, "Delivered")
    assert "rare or new steps" not in checks.rows(page, ".predecessors")


def test_every_warning_of_the_terminal_is_on_the_page(run, open_ready, events, tmp_path):
    half_day = days(events, 20, 20.5)
    pq.write_table(half_day.append_column("ticket", half_day["case"]), log := tmp_path / "log.parquet")
    told = run("audit", log, "--attributes", "ticket", "--json", "--report", tmp_path / "audit.html")
    summary = json.loads(told.out)
    page = open_ready(tmp_path / "audit.html")
    expect(page.locator("#verdict")).to_contain_text("too short to tell")
    expect(page.locator("#caveats")).to_contain_text('"ticket" can flag almost nothing')
    assert all(told.err.count(warning) == 1 for warning in summary["warnings"])
    assert summary["warnings"] and set(page.locator("#caveats li").all_text_contents()) >= set(
        summary["warnings"]
    )

    for command in "changes", "explain":
        told = run(command, log, "--report", tmp_path / "page.html")
        warnings = re.findall("(?i)warning: (.*)", told.err)
        assert told.code == 0 and warnings
        assert set(open_ready(tmp_path / "page.html").locator("#caveats li").all_text_contents()) >= set(
            warnings
        )


def test_a_run_that_is_abnormal_for_its_new_events_names_them_first(open_report):
    model = learn([USUAL] * 1900 + [["open", "close"]] * 100)
    traces = [USUAL] * 1000 + [[*USUAL, "audit"]] * 12 + [["EP", "close"]] * 20
    assert not model.check(traces, false_alarm_rate=0.04).excess_alarms
    page = open_report(model, traces, false_alarm_rate=0.04)
    expect(page.locator("#verdict")).to_contain_text("This run is abnormal: more events are new than usual")
    expect(page.locator("#verdict")).to_contain_text("audit in 12 cases")
    assert checks.rows(page, ".new-events") == {"audit": 12}
    assert page.locator(".card .cause").locator("visible=true").all_inner_texts() == ["new event audit"]
    expect(page.locator(".box.alarm")).to_have_text("audit")
    assert page.locator("#canvas .badge").all_inner_texts() == ["12"]


def test_only_the_exact_id_stands_for_a_case_and_a_page_that_cannot_know_says_so(open_report, monkeypatch):
    cases = {str(number): USUAL for number in range(100, 200)} | {"Ab3X": USUAL, "EP": USUAL}
    cases |= {"1234": USUAL[::-1], "aB3x": USUAL[:1]}
    model, log = learn([USUAL] * 2000), pa.table({"case": list(cases), "events": list(cases.values())})
    scores = model.score(log, case="case", trace="events").to_pylist()
    page = open_report(model, log, case="case", trace="events")
    checks.check_statuses(
        page, [row for row in scores if row["case"] in ("123", "1234", "Ab3X", "aB3x", "EP")]
    )
    checks.search(page, "EP")
    assert page.locator("#panel .title").all_inner_texts() == ["Case EP", "EP"]
    checks.search(page, "ab3x")
    expect(page.locator(".no-case")).to_have_text("No case of the scored log has the id “ab3x”.")
    expect(page.locator(".outcome")).to_have_count(0)

    monkeypatch.setattr(statuses, "TUNING", Tuning(max_statuses=len(cases) - 1))
    page = open_report(model, log, case="case", trace="events")
    checks.search(page, "ab3x")
    expect(page.locator(".no-case")).to_contain_text("cannot tell")
