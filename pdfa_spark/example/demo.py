"""The demo: learn a web shop's process from its past orders, and find the faults among its new ones."""

import hashlib
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pdfa_spark.api import learn
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, check_writable, shown, write_atomically
from pdfa_spark.example.shop import FAULTS, Fault, as_csv, order_id, ordinary_orders, with_faults
from pdfa_spark.pdfa import Pdfa
from pdfa_spark.questions.public import public
from pdfa_spark.questions.reporting import write_report
from pdfa_spark.questions.scoring import score, write_scores

PAST_ORDERS, NEW_ORDERS = 5000, 1000
OUTPUTS = ("past_orders.csv", "new_orders.csv", "model", "scores.csv", "report.html")
RECEIPT = ".pdfa-spark-demo"  # holds a checksum of each output, so that a later run may replace it


@public
def demo(folder: PathLike = "demo") -> Pdfa:
    """Write example logs, a model, scores and a report into `folder`, and print the findings."""
    if "://" in os.fspath(folder):
        raise InputError(f"The demo writes to a local folder, and {shown(folder)} is a URL. Name a folder.")
    folder = Path(folder).expanduser()
    past, new, model_path, scores, report = (folder / name for name in OUTPUTS)
    faulty, planted = with_faults(ordinary_orders(NEW_ORDERS, first=PAST_ORDERS), PAST_ORDERS)
    with _claimed(folder):
        write_atomically(past, as_csv(ordinary_orders(PAST_ORDERS)))
        write_atomically(new, as_csv(faulty, first=PAST_ORDERS))
        model = learn(past, engine="embedded")
        model.save(model_path)
        write_scores(model, new, scores, engine="embedded")
        write_report(model, report, new, title="Web shop orders", model_path=model_path, engine="embedded")
    rows = score(model, new, engine="embedded")
    print(_story(folder, model, set(rows.filter(rows["anomaly"])["case"].to_pylist()), planted))
    return model


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Refuse to replace files in `folder` that the demo did not write. On exit, record their checksums."""
    receipt = folder / RECEIPT
    check_writable(receipt)
    own = receipt.read_bytes().split() if receipt.is_file() else []
    for name, checksum in _checksums(folder).items():
        if checksum not in own:
            raise InputError(
                f"{folder / name} is not as the demo wrote it, so nothing was written. "
                "Choose another folder with -o, or move it away."
            )
    try:
        yield
    finally:
        write_atomically(receipt, b"\n".join(_checksums(folder).values()))


def _checksums(folder: Path) -> dict[str, bytes]:
    checksums = {}
    for name in OUTPUTS:
        if os.path.lexists(folder / name):
            file = folder / name / "model.json" if name == "model" else folder / name
            checksums[name] = (
                hashlib.sha256(file.read_bytes()).hexdigest().encode() if file.is_file() else b"?"
            )
    return checksums


def _story(folder: Path, model: Pdfa, flagged: set[str], planted: dict[int, Fault]) -> str:
    faults = {order_id(PAST_ORDERS + order): fault for order, fault in planted.items()}
    caught = [faults[case] for case in flagged if case in faults]
    findings = "\n".join(f"  {caught.count(fault)} of {fault.orders} {fault.story}" for fault in FAULTS)
    _, new, saved, scores, report = (shlex.quote(str(folder / name)) for name in OUTPUTS)
    return f"""\
From {PAST_ORDERS:,} past orders of an invented web shop, with no labels, pdfa-spark learned a process of \
{model.summary["states"]} states.
It then scored {NEW_ORDERS:,} new orders, {len(faults)} of them with a planted fault, and flagged
{findings}
  {len(flagged) - len(caught)} of the {NEW_ORDERS - len(faults):,} ordinary orders

Open {report} in a browser to see the process and where those orders left it.
Every order's verdict is in {scores}.

Try next:
  pdfa-spark score {saved} {new} --only-anomalies
  pdfa-spark predict {saved} "Order placed" "Credit checked"
  pdfa-spark learn YOUR_LOG.csv -o my-model"""
