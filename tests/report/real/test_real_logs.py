"""The page of four real logs, against a plain count of each and against `score`."""

from collections import Counter

import pytest

from pdfa_spark import learn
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


def test_both_engines_find_the_same_causes(shared, spark, tmp_path):
    model = learn(shared / "data/hdfs/hdfs_train", format="id-lines", counts=True, engine="embedded")
    for engine in ("embedded", "spark"):
        model.report(tmp_path / f"{engine}.html", shared / "data/hdfs/hdfs_test_abnormal", engine=engine)
    assert (tmp_path / "spark.html").read_bytes() == (tmp_path / "embedded.html").read_bytes()
