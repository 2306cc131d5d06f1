"""Logs with many kinds of event: their stages, and their rare events."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from pdfa_spark import learn
from pdfa_spark.report.training_log import TrainingLog
from pdfa_spark.report.views import Views
from tests.report import checks

MILESTONES = ["apply", "check", "assess", "decide", "notify"]


@pytest.fixture(scope="module")
def traces():
    """Some milestones are skipped or come again, and a few of 200 other events follow each."""
    random = np.random.default_rng(0)

    def trace():
        passed = [event for event in MILESTONES if random.random() < 0.9] + ["check"] * (
            random.random() < 0.1
        )
        return [
            event for first in passed for event in [first, *(f"task {n}" for n in random.integers(0, 200, 3))]
        ]

    return [trace() for _ in range(300)]


@pytest.fixture(scope="module")
def model(traces):
    return learn(traces, engine="embedded")


def test_the_page_opens_on_stages_that_most_cases_follow_to_the_end(open_report, traces, model):
    page = open_report(model)
    assert checks.check_stages(page, traces) == MILESTONES
    checks.search(page, "task 7")
    assert page.locator(".box.selected .name").all_inner_texts() == ["task 7"]


def test_it_opens_on_the_process_only_if_most_cases_keep_to_its_main_paths(traces):
    def opening(usual_cases):
        return Views.of(TrainingLog.of(learn(traces + [MILESTONES] * usual_cases, engine="embedded"))).opening

    assert (opening(250), opening(2000)) == ("stages", "process")


def test_past_the_limit_each_event_keeps_its_busiest_steps(traces, model):
    views = Views.of(TrainingLog.of(model), limit=250)
    view, names = views.by_name["events"], views.alphabet.names.to_pylist()
    events = [*(names[symbol] for symbol in view.graph.symbols), None]
    steps = zip(view.graph.sources, view.graph.targets, view.figures.steps.counts, strict=True)
    counted = {(events[source], events[target]): count for source, target, count in steps}
    pairs = Counter(pair for trace in traces for pair in pairwise([None, *trace, None]))
    assert 250 < len(counted) <= 500 < len(pairs) and counted.items() <= pairs.items()
