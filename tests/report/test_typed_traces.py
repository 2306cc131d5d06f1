"""A typed trace is read as it was meant, and gets the verdict of `score` or none."""

import json
import math
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from pdfa_spark import learn
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.example.shop import ordinary_orders
from pdfa_spark.report.page import page as page_text
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.views import Views
from tests.report import checks

pytestmark = pytest.mark.slow

CANCELLED = ["Order placed", "Card entered", "Card declined", "Order cancelled"]


def type_trace(page, text):
    page.get_by_role("tab", name="Trace").click()
    page.fill("#trace-input", text)


def test_verdicts_and_surprises_are_those_of_score(open_report, shop):
    page = open_report(shop)
    traces = checks.damaged(ordinary_orders(100).events().to_pylist(), 500)
    assert 0 < checks.check_typed_verdicts(page, shop, traces) < len(traces)

    type_trace(page, " -> ".join(CANCELLED))
    expect(page.locator(".outcome")).to_have_text("Not flagged.")
    expect(page.locator(".alarm, .flagged")).to_have_count(0)
    bits = [float(text.split()[0]) for text in page.locator(".step .figure").all_inner_texts()]
    assert sum(bits) == pytest.approx(-shop.log_prob(CANCELLED) / math.log(2), abs=0.25)

    page.fill("#trace-input", "Order placed, Card enterd, Card declined, Order cancelled")
    expect(page.locator(".caveat")).to_have_text(
        "Card enterd is unknown to the model. Did you mean Card entered?"
    )
    expect(page.locator(".outcome")).to_have_text("Flagged. New event Card enterd after Order placed")
    page.click(".caveat .link")
    expect(page.locator(".outcome")).to_have_text("Not flagged.")


@pytest.mark.parametrize("running", [False, True])
def test_counts_are_judged_too(open_report, running):
    random = np.random.default_rng(0)
    extras = random.geometric(0.5, 600) - 1  # so that some counts are familiar, but rare
    traces = [random.permutation(list("aaaabbbbccccdddd" + "d" * extra)).tolist() for extra in extras]
    model, options = learn(traces, counts=True), {"running": running, "false_alarm_rate": 0.02}
    page = open_report(model, **options)
    assert checks.check_typed_verdicts(page, model, checks.damaged(traces, 300), **options) > 0


def test_a_trace_is_read_in_each_form_that_the_product_prints(open_report, run, shop, tmp_path):
    shop.save(tmp_path / "model")
    completion = shop.predict([])["completion"]
    going_on = run("predict", tmp_path / "model", *CANCELLED[:2]).out
    continued = CANCELLED[:2] + shop.predict(CANCELLED[:2])["completion"]
    forms = {
        ", ".join(CANCELLED): CANCELLED,
        " ".join(CANCELLED): CANCELLED,
        "\n".join(CANCELLED) + "\n": CANCELLED,
        " -> ".join([*CANCELLED, "<end>"]): CANCELLED,
        " > ".join(CANCELLED): CANCELLED,
        "=>".join([*CANCELLED, "<end>"]): CANCELLED,
        f"[{', '.join(CANCELLED)}]": CANCELLED,
        f"<{', '.join(CANCELLED)}>": CANCELLED,
        f"Order placed, Card entered\n{going_on}": continued,
        f"Order placed Card entered {re.search('Likeliest.*', going_on)[0]}": continued,
        json.dumps(CANCELLED): CANCELLED,
        repr(CANCELLED): CANCELLED,
        " ".join(map(json.dumps, CANCELLED)): CANCELLED,
        json.dumps({"case": "a", "events": CANCELLED}): CANCELLED,
        run("predict", tmp_path / "model").out: completion,
        run("predict", tmp_path / "model", "--json").out: completion,
        "Order placed Card enterd Packed": ["Order placed", "Card enterd", "Packed"],
        "Packed twice, Shipped": ["Packed twice", "Shipped"],
    }
    page = open_report(shop)
    assert page.evaluate("texts => texts.map(parseTrace)", list(forms)) == list(forms.values())


def test_the_page_says_when_it_cannot_judge(open_file, open_report, shop, tmp_path):
    page = open_report(learn([list("abcabc")] * 100, window=3))
    type_trace(page, "a b c a")
    expect(page.locator(".caveat")).to_contain_text(
        "cannot judge this trace: the model cuts cases into windows"
    )

    text = page_text(shop, Views.of(TrainingLog.of(shop)), Judge(shop), max_arcs=10)
    (tmp_path / "report.html").write_text(text, "utf-8")
    page.reload()
    type_trace(page, "Order placed, Shipped")
    expect(page.locator(".caveat")).to_contain_text("too large")
    expect(page.locator(".box.path", has_text="Shipped")).to_have_count(1)
    expect(page.locator(".alarm, .flagged")).to_have_count(0)
