"""Calibration for a model that lacks it: one of format 1, or an automaton that was never learned."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from pdfa_spark.core.progress import logger, phase
from pdfa_spark.detectors.calibration import HeldOut
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.detectors.detector import Detector
from pdfa_spark.detectors.evidence import Baseline
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.detectors.order.detector import OrderDetector
from pdfa_spark.detectors.validation import Fitted, validate
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.updates.kept_graph import KeptGraph
from pdfa_spark.learning.updates.kept_traces import KeptTraces
from pdfa_spark.model.record import Model
from pdfa_spark.training.cross_validation import own_sample, validate_on_itself, with_detectors
from pdfa_spark.training.pipeline import Pipeline

_calibrated: WeakKeyDictionary[Model, Model] = WeakKeyDictionary()


def judge_for(model: Model, false_alarm_rate: float | None = None, running: bool = False) -> Judge:
    return Judge(calibrated(model), false_alarm_rate, running)


def calibrated(model: Model) -> Model:
    """The model itself if it has held-out statistics, and otherwise a copy that has."""
    if model.part(HeldOut):
        return model
    if model not in _calibrated:
        with phase("Calibrating"):
            _calibrated[model] = _calibrate(model)
    return _calibrated[model]


def _calibrate(model: Model) -> Model:
    automaton, kept, counts = model.automaton, model.part(KeptTraces), model.part(CountsDetector)
    learner, validation = StagedAdaCT.like(model.settings), None
    sample = kept.sample(learner.budget) if kept else own_sample(automaton)
    traces = sample.copies().batch
    order = OrderDetector(Baseline.of(automaton, traces))
    detectors: list[Detector] = [order, counts] if counts else [order]
    if model.part(KeptGraph):  # the default method learned it
        logger.info(
            "This model is of format 1, so it is calibrated at each load. To do that once, run "
            "pdfa_spark.load(path).save(path)."
        )
        folds = with_detectors(Pipeline(learner).learn_folds(sample), [type(each) for each in detectors])
        validation = validate(folds, Fitted(automaton, detectors))
    validation = validation or validate_on_itself(automaton, detectors, traces)
    return replace(model, parts=model.parts.adding(order, validation.held_out))
