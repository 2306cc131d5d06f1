"""Learn a probabilistic automaton from event logs of any size, on Spark or embedded."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pdfa_spark.core.errors import InputError

if TYPE_CHECKING:
    from pdfa_spark.api import learn, load
    from pdfa_spark.example.demo import demo
    from pdfa_spark.inputs.keywords import InputOptions
    from pdfa_spark.pdfa import Pdfa
    from pdfa_spark.questions.analysis import Analysis
    from pdfa_spark.questions.audit import audit
    from pdfa_spark.questions.changes.changes import changes
    from pdfa_spark.questions.changes.results import Changes, GroupChanges
    from pdfa_spark.questions.diff.results import Diff
    from pdfa_spark.questions.evaluation import Evaluation
    from pdfa_spark.questions.explain.explain import explain
    from pdfa_spark.questions.explain.results import Explanation
    from pdfa_spark.questions.info import ModelInfo
    from pdfa_spark.questions.prediction.forecast import Prediction
    from pdfa_spark.questions.templates import templates
    from pdfa_spark.questions.traces import read_traces
    from pdfa_spark.scoring.summary import ScoreSummary
    from pdfa_spark.theory.bounds import Bounds, bounds
    from pdfa_spark.theory.comparison import Similarity, compare

__all__ = [
    "Analysis",
    "Bounds",
    "Changes",
    "Diff",
    "Evaluation",
    "Explanation",
    "GroupChanges",
    "InputError",
    "InputOptions",
    "ModelInfo",
    "Pdfa",
    "Prediction",
    "ScoreSummary",
    "Similarity",
    "audit",
    "bounds",
    "changes",
    "compare",
    "demo",
    "explain",
    "learn",
    "load",
    "read_traces",
    "templates",
]

# Imported on first use, so that `--help` and `info` do not wait for numba and Arrow.
_MODULES = {
    "Analysis": "questions.analysis",
    "Bounds": "theory.bounds",
    "Changes": "questions.changes.results",
    "Diff": "questions.diff.results",
    "Evaluation": "questions.evaluation",
    "Explanation": "questions.explain.results",
    "GroupChanges": "questions.changes.results",
    "InputOptions": "inputs.keywords",
    "ModelInfo": "questions.info",
    "Pdfa": "pdfa",
    "Prediction": "questions.prediction.forecast",
    "ScoreSummary": "scoring.summary",
    "Similarity": "theory.comparison",
    "audit": "questions.audit",
    "bounds": "theory.bounds",
    "changes": "questions.changes.changes",
    "compare": "theory.comparison",
    "demo": "example.demo",
    "explain": "questions.explain.explain",
    "learn": "api",
    "load": "api",
    "read_traces": "questions.traces",
    "templates": "questions.templates",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # hidden from type checkers, so that they refuse a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
