"""Learn a probabilistic automaton from event logs of any size, on Spark or embedded."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pdfa_spark.errors import InputError

if TYPE_CHECKING:
    from pdfa_spark.api import learn, load, read_traces
    from pdfa_spark.example.demo import demo
    from pdfa_spark.pdfa import Pdfa

__all__ = ["InputError", "Pdfa", "demo", "learn", "load", "read_traces"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and `info` do not wait for numba and Arrow.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(
        import_module("pdfa_spark." + {"Pdfa": "pdfa", "demo": "example.demo"}.get(name, "api")), name
    )
