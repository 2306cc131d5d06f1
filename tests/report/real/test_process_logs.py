"""Each kind of page of each real process log, against plain counts. Spark must make the same pages."""

import os
from collections import Counter
from functools import cache
from itertools import chain, product

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from playwright.sync_api import expect

import pdfa_spark
from benchmarks.cut_cases import as_table
from pdfa_spark.cli.differences import surest_difference
from pdfa_spark.inputs.read import open_log
from pdfa_spark.questions.audit import open_audit
from pdfa_spark.traces.batch import Batch
from tests.report import checks

LOGS = [
    "BPIC15_1.xes.gz",
    "BPI_2020_DomesticDeclarations.xes.gz",
    "BPI_2020_PermitLog.xes.gz",
    "RTFMP.xes.gz",
    "SEPSIS.xes.gz",
    "bpic2012.xes.gz",
    "receipt.csv",
]
COPIES = ["receipt.parquet", "receipt.xes.gz", "sepsis.csv"]  # of those, in other formats
# Spark makes one kind of page of each log, and with `make pages PAGES=all` every kind.
KINDS = ["changes", "audit", "changes", "stretch", "compare", "stretch", "audit"]
ON_SPARK = list(zip(LOGS, KINDS, strict=True))
if os.environ["PDFA_PAGES"] == "all":
    ON_SPARK = list(product(LOGS, sorted({*KINDS})))


@cache
def events_of(path):
    with open_log(path, engine="embedded") as log:
        return as_table(Batch.concat(log.traces.gather()))


def cases_in(events):
    cases = {}
    for case, event in zip(events["case"].to_pylist(), events["event"].to_pylist(), strict=True):
        cases.setdefault(case, []).append(event)
    return cases


def halves(events):
    """The cases that began first, and the others."""
    names = pc.unique(events["case"])
    is_early = pc.is_in(events["case"], names[: len(names) // 2])
    return events.filter(is_early), events.filter(pc.invert(is_early))


def stretch_of(events):
    """A tenth of the events, from the time of the second half. Its edges cut cases."""
    return events[7 * len(events) // 10 : 8 * len(events) // 10]


def write_page(kind, events, path, engine="embedded"):
    if kind == "stretch":
        model = pdfa_spark.learn(halves(events)[0], engine="embedded")
        model.report(path, stretch_of(events), engine=engine)
        return model
    if kind == "audit":
        return pdfa_spark.audit(events, report=path, engine=engine)
    if kind == "changes":
        return pdfa_spark.changes(events, report=path, engine=engine)
    first, second = (pdfa_spark.learn(half, engine=engine) for half in halves(events))
    return first.report(path, compare=second)


def check_counts(page, traces, column=0, among=None):
    """For the commonest event, a middling one and the rarest."""
    ranked = [event for event, _ in Counter(chain(*traces)).most_common() if not among or event in among]
    checks.check_events(page, traces, [ranked[0], ranked[len(ranked) // 2], ranked[-1]], column)


@pytest.mark.parametrize("name", LOGS + COPIES)
def test_the_page_of_a_model(name, shared, open_report):
    events = events_of(shared / "data/process" / name)
    traces, model = list(cases_in(events).values()), pdfa_spark.learn(events, engine="embedded")
    page = open_report(model)
    if name in ("BPIC15_1.xes.gz", "BPI_2020_PermitLog.xes.gz"):
        assert len(checks.check_stages(page, traces)) >= 6
    check_counts(page, traces)
    checks.check_journeys(page, traces)
    checks.check_waits(page, events)


def one_of_each_status(scores):
    return {(row["anomaly"], row["open"], row["began_earlier"]): row for row in scores}.values()


@pytest.mark.parametrize("name", LOGS)
def test_the_page_of_a_stretch_with_cut_cases(name, shared, open_ready, tmp_path):
    events = events_of(shared / "data/process" / name)
    model, stretch = write_page("stretch", events, tmp_path / "page.html"), stretch_of(events)
    page, cases = open_ready(tmp_path / "page.html"), cases_in(stretch)
    scores = model.score(stretch, engine="embedded").to_pylist()
    if name == "BPIC15_1.xes.gz":
        assert page.inner_text("#view-switch [aria-pressed=true]") == "Stages"
    checks.check_causes(page, cases, scores, model.check(stretch, engine="embedded"))
    for label, column in ("Cases that began earlier", "began_earlier"), ("Open cases", "open"):
        count = sum(row[column] for row in scores)
        assert (f"{label} ({count:,})" in page.inner_text(".case-lists")) == (count > 0)
    checks.check_statuses(page, one_of_each_status(scores))
    check_counts(page, list(cases.values()), column=1, among=model.automaton.alphabet.events)


@pytest.mark.parametrize("name", LOGS)
def test_the_page_of_two_models(name, shared, open_ready, tmp_path):
    events = events_of(shared / "data/process" / name)
    write_page("compare", events, tmp_path / "page.html")
    page, sides = (
        open_ready(tmp_path / "page.html"),
        [list(cases_in(half).values()) for half in halves(events)],
    )
    checks.check_shares_add_up(page)
    assert checks.check_compared_events(page, *sides) > 0 or name == "SEPSIS.xes.gz"
    for column, traces in enumerate(sides):
        check_counts(page, traces, column)


@pytest.mark.parametrize("name", LOGS)
def test_the_page_of_an_audit(name, shared, open_ready, tmp_path):
    events = events_of(shared / "data/process" / name)
    with open_audit(events, report=tmp_path / "page.html", engine="embedded") as (judged, summary):
        scores = pa.Table.from_batches(judged.rows.gather(), judged.schema).to_pylist()
    page, cases = open_ready(tmp_path / "page.html"), cases_in(events)
    checks.check_causes(page, cases, scores, summary)
    if len(cases) <= 100_000:
        checks.check_statuses(page, one_of_each_status(scores))
    else:
        checks.search(page, "no such case")
        assert "cannot tell" in page.inner_text(".no-case")
    check_counts(page, list(cases.values()))


@pytest.mark.parametrize("name", LOGS)
def test_the_page_of_changes(name, shared, open_ready, tmp_path, caplog):
    events = events_of(shared / "data/process" / name)
    found = write_page("changes", events, tmp_path / "page.html")
    page = open_ready(tmp_path / "page.html")
    warnings = {record.getMessage() for record in caplog.records if record.levelname == "WARNING"}
    assert set(page.locator("#caveats li").all_text_contents()) >= warnings
    assert page.locator("#timeline .moment").count() == len(found.changes)
    assert checks.overlaps(page, "#timeline text") == []
    lefts = page.locator("#timeline text").evaluate_all("all => all.map(text => text.getBBox().x)")
    assert min(lefts, default=0) >= 0  # no label is cut off
    surest = sorted(range(len(found.changes)), key=lambda at: found.changes[at].p_value)
    if len(surest) > 5:
        assert [
            checks.number(text) - 1 for text in page.locator(".surest .cause").all_inner_texts()
        ] == surest[:5]
    for at in surest[:1] + [at for at in surest if found.changes[at].gradual][:1]:
        change = found.changes[at]
        page.locator(".moment").nth(at).dispatch_event("click")
        is_wait = "became" in surest_difference(change)
        assert ("Usual wait for" in page.inner_text("#timeline figcaption")) == is_wait
        first = change.gradual.first_case if change.gradual else change.case_number
        expect(page.locator("#panel")).to_contain_text(
            f"{change.cases[0]:,} cases before case {first:,}, and {change.cases[1]:,} "
        )
    check_counts(page, list(cases_in(events).values()))


@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize(("name", "kind"), ON_SPARK)
def test_spark_makes_the_same_page(name, kind, shared, spark, tmp_path):
    for engine in "embedded", "spark":
        write_page(kind, events_of(shared / "data/process" / name), tmp_path / f"{engine}.html", engine)
    assert (tmp_path / "spark.html").read_bytes() == (tmp_path / "embedded.html").read_bytes()
