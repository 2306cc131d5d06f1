"""Run a check with other values in the `TUNING` records of some packages."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

T = TypeVar("T")
Changes = Mapping[str, Mapping[str, Any]]  # such as {"censoring": {"most_faulty": 0.0}}


def retuned(changes: Changes, check: Callable[..., T], *arguments: Any) -> T:
    """Call `check(*arguments)` in a new process, whose records are changed before any module reads them."""
    # A pool of multiprocessing would import the caller's main module, and with it the product, too soon.
    with TemporaryDirectory() as folder:
        request = pickle.dumps(changes) + pickle.dumps((check, arguments))
        subprocess.run([sys.executable, "-m", __name__, f"{folder}/result"], input=request, check=True)
        return pickle.loads(Path(folder, "result").read_bytes())


def main() -> None:
    for package, values in pickle.load(sys.stdin.buffer).items():
        module = import_module(f"pdfa_spark.{package}.tuning")
        module.TUNING = module.TUNING._replace(**values)  # type: ignore[attr-defined]
    check, arguments = pickle.load(sys.stdin.buffer)  # only now, since this imports the product
    Path(sys.argv[1]).write_bytes(pickle.dumps(check(*arguments)))


if __name__ == "__main__":
    main()
