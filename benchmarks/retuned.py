"""Run a check with other values in the `TUNING` records of some packages."""

import multiprocessing
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")
Changes = Mapping[str, Mapping[str, Any]]  # such as {"censoring": {"crossing_cost": 0.0}}


def retuned(changes: Changes, check: Callable[..., T], *arguments: Any) -> T:
    """Call `check(*arguments)` in a new process, whose records are changed before any module reads them."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_call, changes, pickle.dumps((check, arguments))).result()


def _call(changes: Changes, pickled: bytes) -> Any:
    for package, values in changes.items():
        module = import_module(f"pdfa_spark.{package}.tuning")
        module.TUNING = module.TUNING._replace(**values)  # type: ignore[attr-defined]
    check, arguments = pickle.loads(pickled)  # only now, since this imports the product
    return check(*arguments)
