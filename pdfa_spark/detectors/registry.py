"""The product's detectors. The pipeline, the judge and the auditor know them only by these lists."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Any

from pdfa_spark.detectors.attributes.detector import AttributeDetector
from pdfa_spark.detectors.attributes.fitting import value_fitter
from pdfa_spark.detectors.attributes.wrong_values import WrongValues
from pdfa_spark.detectors.case_pass import MakeFitter
from pdfa_spark.detectors.checks import Check
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.detectors.counts.runaways import Runaways
from pdfa_spark.detectors.detector import BaseDetector
from pdfa_spark.detectors.order.detector import OrderDetector
from pdfa_spark.detectors.order.slips import Slips
from pdfa_spark.detectors.rule_fitting import rule_fitter
from pdfa_spark.detectors.spans.calls import CallsDetector
from pdfa_spark.detectors.spans.fitting import span_fitter
from pdfa_spark.detectors.spans.own_times import OwnTimeDetector
from pdfa_spark.detectors.spans.slow_spans import SlowSpans
from pdfa_spark.detectors.waits.detector import WaitDetector
from pdfa_spark.detectors.waits.fitting import wait_fitter
from pdfa_spark.detectors.waits.slow_steps import SlowSteps
from pdfa_spark.model.record import Model

# Where several object to a trace, the first explains it.
DETECTORS: Sequence[type[BaseDetector]] = (
    OwnTimeDetector,
    OrderDetector,
    CountsDetector,
    CallsDetector,
    WaitDetector,
    AttributeDetector,
)
CHECKS: Sequence[type[Check]] = (SlowSpans, Slips, Runaways, SlowSteps, WrongValues)  # of an audit
FITTERS: Sequence[MakeFitter] = (wait_fitter, span_fitter, value_fitter, rule_fitter)


def detector_facts(model: Model) -> dict[str, Any]:
    """What the kinds of detector say of a model, for its summary. Of two on one key, the first holds."""
    return dict(ChainMap(*(kind.facts(model) for kind in DETECTORS)))
