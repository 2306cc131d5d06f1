"""Learn a probabilistic automaton from event logs of any size, on Spark or embedded."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pdfa_spark.core.errors import InputError

if TYPE_CHECKING:
    from pdfa_spark.api import learn, load
    from pdfa_spark.example.demo import demo
    from pdfa_spark.pdfa import Pdfa
    from pdfa_spark.questions.audit import audit
    from pdfa_spark.questions.changes.changes import changes
    from pdfa_spark.questions.templates import templates
    from pdfa_spark.questions.traces import read_traces
    from pdfa_spark.theory.bounds import bounds
    from pdfa_spark.theory.comparison import compare

__all__ = [
    "InputError",
    "Pdfa",
    "audit",
    "bounds",
    "changes",
    "compare",
    "demo",
    "learn",
    "load",
    "read_traces",
    "templates",
]

# Imported on first use, so that `--help` and `info` do not wait for numba and Arrow.
_MODULES = {
    "Pdfa": "pdfa",
    "audit": "questions.audit",
    "bounds": "theory.bounds",
    "changes": "questions.changes.changes",
    "compare": "theory.comparison",
    "demo": "example.demo",
    "learn": "api",
    "load": "api",
    "read_traces": "questions.traces",
    "templates": "questions.templates",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
