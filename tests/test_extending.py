"""A detector and a learner, added from outside the package. docs/method/architecture.md shows them."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest

import pdfa_spark
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.case_pass import Fitter
from pdfa_spark.detectors.detector import Blame, Detector, Evidence
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.order.detector import OrderDetector
from pdfa_spark.detectors.registry import DETECTORS, FITTERS
from pdfa_spark.detectors.self_calibrated import SelfCalibrated
from pdfa_spark.detectors.validation import Fold, held_out_of
from pdfa_spark.inputs.read import open_log
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.learner import Learned
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.scoring.scores import score_batch
from pdfa_spark.storage.store import load_model, save_model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import end_times, start_times
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import train

TRACES = [["poll"] * length + ["done"] for length in np.random.default_rng(0).geometric(0.2, 2000)]


@dataclass(frozen=True)
class TooLong(Detector):
    name = "length"
    statistics = ("times_the_mean_length",)

    mean_length: float

    @classmethod
    def fit(cls, fitting):
        return cls(fitting.corpus.census.events / fitting.corpus.census.traces)

    def to_tables(self):
        return {"mean_length": pa.table({"events": [self.mean_length]})}

    @classmethod
    def from_tables(cls, tables, automaton):
        return cls(tables["mean_length"]["events"][0].as_py()) if "mean_length" in tables else None

    def measure(self, traces):
        return np.array([traces.batch.lengths / self.mean_length])

    def blame(self, traces):
        return Blame(traces.batch.lengths, pa.array(["too long"] * len(traces.batch)))


class Durations(NamedTuple):
    """The longest case so far, in seconds. It merges over batches."""

    longest: float

    def merge(self, other):
        return max(self, other)


def seconds_of(batch):
    return (end_times(batch) - start_times(batch)) / 1e6


@dataclass(frozen=True)
class Lasting(SelfCalibrated):
    name = "duration"
    statistics = ("doublings",)
    columns = pa.schema({"longest_seen": pa.float64()})
    share = 1 / 4

    longest: float
    held_out: HeldOut | None = None

    @staticmethod
    def fitter(fitting):
        def finish(durations, sample):
            detector = Lasting(durations.longest)
            fold = Fold(fitting.automaton, [detector], sample.items)
            return [replace(detector, held_out=held_out_of([fold]))]

        return Fitter(lambda cases: Durations(seconds_of(cases).max()), finish)

    def to_tables(self):
        return {"longest": pa.table({"seconds": [self.longest]}), "longest_held_out": self.held_out.table}

    @classmethod
    def from_tables(cls, tables, automaton):
        return cls(tables["longest"]["seconds"][0].as_py(), HeldOut(tables["longest_held_out"]))

    def applies_to(self, batch):
        return batch.times is not None

    def examine(self, traces):
        return Evidence(np.log2(seconds_of(traces.batch) / self.longest))

    def blame(self, traces):
        return Blame(traces.batch.lengths, pa.array(["lasted long"] * len(traces.batch)))

    def describe(self, traces, findings, owners, places):
        return {"longest_seen": pa.repeat(self.longest, len(owners))}


class Unigram:
    """One state, which emits each event as often as the log does."""

    budget, cross_validates = 100_000, True

    def settings(self):
        return {"method": "unigram"}

    def learn(self, corpus, past):
        def count(traces):
            found = Counter()
            for events, weight in zip(traces.batch.events().to_pylist(), traces.batch.weights, strict=True):
                for event in [*events, None]:
                    found[event] += weight
            return found

        counts = corpus.fold(count, Counter.__add__)
        arcs = [(0, event, n / counts.total(), 0 if event else NOWHERE) for event, n in counts.items()]
        return Learned(Automaton.from_arcs(arcs))


def trained(pipeline, folder):
    with open_log(TRACES) as log:
        save_model(train(log, pipeline), folder)
    return load_model(folder)


def test_a_toy_detector_is_fitted_calibrated_saved_and_heard(tmp_path):
    model = trained(Pipeline(StagedAdaCT(), (OrderDetector, TooLong)), tmp_path)
    traces = Batch.from_lists([["poll"] * 5 + ["done"], ["poll"] * 300 + ["done"]])
    rows = score_batch(Judge(model, kinds=(*DETECTORS, TooLong)), traces).select(["reason", "flagged_by"])
    assert rows.to_pydict() == {"reason": [None, "too long"], "flagged_by": [None, "length"]}


def test_a_toy_detector_of_cases_shares_the_pass_and_adds_its_column():
    def cases(seconds):
        times = np.column_stack([np.zeros(len(seconds)), seconds]).astype(np.int64).ravel() * 1_000_000
        return replace(Batch.from_lists([["poll", "done"]] * len(seconds)), times=times)

    def learned(fitters):
        with open_log(cases(np.arange(1, 501)), complete=True) as log:
            return train(log, Pipeline(StagedAdaCT(), fitters=fitters))

    model = learned([*FITTERS, Lasting.fitter])
    assert model.summary["passes"] == learned(FITTERS).summary["passes"]
    rows = score_batch(Judge(model, kinds=(OrderDetector, Lasting)), cases([200, 5000]))
    assert rows.select(["reason", "flagged_by", "longest_seen"]).to_pydict() == {
        "reason": [None, "lasted long"],
        "flagged_by": [None, "duration"],
        "longest_seen": [500, 500],
    }


def test_a_toy_learner_gives_a_calibrated_model(tmp_path):
    model = trained(Pipeline(Unigram()), tmp_path)
    assert (model.settings["method"], model.summary["states"]) == ("unigram", 1)
    shares = np.array([5, 1, 1]) / 7
    assert model.summary["held_out_bits_per_event"] == pytest.approx(-shares @ np.log2(shares), rel=0.03)
    rows = score_batch(Judge(model), Batch.from_lists([["poll", "poll", "done"], ["poll", "crash"]]))
    assert rows["reason"].to_pylist() == [None, "new event"]


def test_an_editor_finds_the_public_names_before_they_are_imported():
    assert {"learn", "load", "audit", "Pdfa"} <= set(dir(pdfa_spark))
