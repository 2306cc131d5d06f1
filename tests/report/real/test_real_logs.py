"""The page of four real logs, against a plain count of each and against `score`."""

import random
from collections import Counter
from itertools import chain

import pytest
from playwright.sync_api import expect
from pyarrow import csv

from pdfa_spark import explain, learn
from pdfa_spark.inputs.read import open_log
from tests.report import checks

# The training log, its options, and the log to score if there is one of its own.
LOGS = {
    "sepsis": ("process/sepsis.csv", {}, None),
    "bpi2012": ("process/bpic2012.xes.gz", {}, None),
    "hdfs": ("hdfs/hdfs_train", {"format": "id-lines"}, "hdfs/hdfs_test_abnormal"),
    "fifa": ("clicks/FIFA.dat", {"format": "lines"}, None),
}


def cases_of(data, **options):
    with open_log(data, **options) as log:
        batches = log.traces.gather()
    return {
        case: trace
        for batch in batches
        for case, trace in zip(batch.cases.to_pylist(), batch.events().to_pylist(), strict=True)
    }


@pytest.mark.parametrize("name", LOGS)
def test_the_page_is_true_of_the_log(name, shared, open_report):
    path, options, to_score = LOGS[name]
    training = list(cases_of(shared / "data" / path, **options).values())
    model = learn(shared / "data" / path, counts=name == "hdfs", engine="embedded", **options)
    data = shared / "data" / to_score if to_score else checks.damaged(training, 3500)
    cases = cases_of(data, **(options if to_score else {}))
    scores = model.score(data).to_pylist()
    page = open_report(model, data)

    opening = page.inner_text("#view-switch [aria-pressed=true]")
    assert opening == ("Journeys" if name == "fifa" else "Process")
    checks.check_causes(page, cases, scores, model.check(data))
    flagged = [row for row in scores if row["anomaly"]]
    checks.check_cases(page, cases, flagged[:: len(flagged) // 8])

    ranked = [event for event, _ in Counter(event for trace in training for event in trace).most_common(1000)]
    events = ranked[:: 1 + len(ranked) // 8] + ["Admission IC"] * (name == "sepsis")
    checks.check_events(page, training, events, column=0)
    checks.check_events(page, list(cases.values()), events[:3], column=1)
    checks.check_journeys(page, training)
    checks.check_boxes(page, model, training)
    if name == "fifa":  # a rare page, whose steps are not among the busiest
        checks.search(page, "874")
        assert len(checks.rows(page, ".followers", column=0)) >= 5
        assert page.locator(".box.selected .name").first.inner_text() == "874"

    typed = checks.damaged(training + list(cases.values()), 2100) + [["131", "18"]]
    assert 0 < checks.check_typed_verdicts(page, model, typed) < len(typed)


def test_an_arrow_from_the_side_leaves_a_stack_at_its_last_box(shared, open_report):
    model = learn(shared / "data/hdfs/hdfs_train", format="id-lines", engine="embedded")
    usual = Counter(map(tuple, cases_of(shared / "data/hdfs/hdfs_train", format="id-lines").values()))
    page = open_report(model, [[*max(usual, key=usual.get), "crash"]])
    page.locator(".card .link").click()
    start, blamed = (page.locator(box).bounding_box() for box in (".start", ".box.alarm"))
    assert blamed["x"] > start["x"] + 500  # the graph lies on its side
    last = page.locator(".box:has(.tag.repair)").bounding_box()
    arrow = page.locator(".arrow.alarm .line").bounding_box()
    assert arrow["y"] <= last["y"] + last["height"] and last["y"] <= arrow["y"] + arrow["height"]


@pytest.mark.xdist_group("spark")
def test_both_engines_find_the_same_causes(shared, spark, tmp_path):
    model = learn(shared / "data/hdfs/hdfs_train", format="id-lines", counts=True, engine="embedded")
    for engine in ("embedded", "spark"):
        model.report(tmp_path / f"{engine}.html", shared / "data/hdfs/hdfs_test_abnormal", engine=engine)
    assert (tmp_path / "spark.html").read_bytes() == (tmp_path / "embedded.html").read_bytes()


def test_the_shares_of_a_box_add_up_where_two_models_differ_in_many_of_its_paths(shared, open_report):
    paths = [shared / "data/hdfs" / name for name in ("hdfs_train", "hdfs_test_abnormal")]
    first, second = (list(cases_of(path, format="id-lines").values()) for path in paths)
    page = open_report(learn(first, counts=False), compare=learn(second, counts=False))
    assert any(previous == "21" for previous, *_ in checks.marked_steps(page))
    checks.check_shares_add_up(page)
    new = Counter(event for trace in second for event in set(trace))
    new = sorted((new[event] for event in new.keys() - set(chain(*first))), reverse=True)
    assert list(map(checks.number, page.locator("#panel .row .figure").all_inner_texts()[:5])) == new[:5]
    assert checks.check_compared_events(page, first, second) > 10


@pytest.mark.parametrize(
    ("folder", "fault", "service", "options"),
    [
        ("span_trees/boutique", "22-0427", "cartservice", {}),
        ("span_trees/tickets", "30-1206", "ts-basic-service", {}),
        ("spans", "30-1215", "ts-basic-service", {"event": ["service", "operation"]}),  # with no parents
    ],
)
def test_a_delayed_service_comes_first(folder, fault, service, options, shared, open_report):
    normal, faulty = (shared / "data" / folder / f"{name}.csv.gz" for name in ("normal", fault))
    page = open_report(learn(normal, **options), faulty)
    expect(page.locator("#verdict")).to_contain_text(f"the suspect is {service}")
    expect(page.locator(".suspect").first).to_be_in_viewport()
    if not options:
        checks.check_calls(page, csv.read_csv(faulty))
        expect(page.locator(".span.slow", has_text=f"→ {service}").first).to_be_in_viewport()
    page.locator(".suspect > button").first.click()
    expect(page.locator(".worst-traces .row").first).to_contain_text("too slow")
    if not options:
        page.emulate_media(media="print")
        assert page.locator(".sheet").bounding_box()["width"] <= 680  # a sheet of paper


def test_each_rule_of_a_real_log_is_listed_and_drawn(shared, open_ready, tmp_path):
    rules = explain(shared / "data/process/SEPSIS.xes.gz", report=tmp_path / "rules.html").rules
    page = open_ready(tmp_path / "rules.html")
    listed = [f"{number}. {rule.text}" for number, rule in enumerate(rules, 1)]
    assert rules and page.locator(".rules .cause").all_inner_texts() == listed
    drawn = sorted(page.locator("#canvas .rule").all_inner_texts(), key=checks.number)
    assert [checks.number(text) for text in drawn] == list(range(1, len(rules) + 1))
    expect(page.locator("#caveats")).to_contain_text("when a case attribute was filled in")


def test_the_drawing_stays_in_view_whatever_the_slider_and_the_camera_do(shared, open_report):
    page, chance = open_report(learn(shared / "data/process/bpic2012.xes.gz", untimed=True)), random.Random(0)

    def slide(notch):
        shown = page.inner_text("#shown")
        page.fill("#detail", notch)
        expect(page.locator("#shown")).not_to_have_text(shown, timeout=30_000)

    opening, most = page.input_value("#detail"), page.get_attribute("#detail", "max")
    for attempt in range(6):
        slide(most)
        page.mouse.move(chance.randrange(100, 800), chance.randrange(150, 550))
        if attempt % 3:
            page.mouse.wheel(0, -chance.randrange(600, 1400))
        else:
            page.mouse.down()
            page.mouse.move(450, 350)
            page.mouse.up()
        slide(opening)
        heights = page.locator(".box").evaluate_all(
            """boxes => {
                const room = document.getElementById('viewport').getBoundingClientRect();
                return boxes.map(box => box.getBoundingClientRect())
                    .filter(box => box.right > room.left && box.left < room.right)
                    .filter(box => box.bottom > room.top && box.top < room.bottom).map(box => box.height);
            }"""
        )
        assert max(heights, default=0) > 10
