"""What changed from one model to another, or to new data."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from pdfa_spark.core import files
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import phase
from pdfa_spark.core.results import Result
from pdfa_spark.inputs.options import parse_options
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.model.distances import prefix_distance
from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.record import Model
from pdfa_spark.questions.diff.snapshot import Snapshot
from pdfa_spark.questions.diff.verdict import find_changes
from pdfa_spark.storage.guard import OutputKind, has_signature
from pdfa_spark.storage.manifest import find_manifest, looks_like_manifest
from pdfa_spark.storage.store import load_model

FALSE_ALARM_RATE = 0.05
TOP = 10


def diff(
    model: Model,
    other: Any,
    *,
    top: int = TOP,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    engine: str = "auto",
    master: str | None = None,
    **options: Any,
) -> Result:
    """Compare a model with another, with the path of one, or with data. `docs/drift.md` lists the keys."""
    check_listing(top, false_alarm_rate)
    parse_options(options)  # a misspelt option is refused even where no log is read
    shown = _snapshot_of(other, model, engine=engine, master=master, **options)
    after = shown or Snapshot.of_model(model, seed=0)  # an empty input shows no change
    with phase("Testing for change"), ThreadPoolExecutor(1) as background:
        measuring = background.submit(kl_divergence, after.automaton, model.automaton)
        distance = prefix_distance(model.automaton, after.automaton, top=top)
        before = Snapshot.of_model(model, seed=0)
        found = find_changes(before, after, false_alarm_rate, top)
    divergence = measuring.result()
    return Result(
        distance=distance.value,
        witness=distance.witnesses[0].events if distance.witnesses else [],
        **found,
        new_events=_only_in(after, before),
        vanished_events=_only_in(before, after),
        prefixes=[{"prefix": events, "before": p, "after": q} for events, p, q in distance.witnesses],
        distance_error=distance.error,
        kl_bits_per_event=divergence.per_event,
        kl_bits_per_trace=divergence.per_trace,
        kl_standard_error=divergence.standard_error,
        traces=[before.size, after.size if shown else 0],
        began_earlier=after.began_earlier,
        open=after.open,
    )


DIFF_FILE = OutputKind("an earlier diff", has_signature(rb'^\{"distance":'), (".json",))


def check_listing(top: int, false_alarm_rate: float) -> None:
    """Refuse options that would list no difference, or every one."""
    if top < 1:
        raise InputError(f"Cannot list the top {top} differences. Ask for 1 or more.")
    if not 0 < false_alarm_rate < 1:
        raise InputError(f"--false-alarm-rate must be above 0 and below 1, not {false_alarm_rate}.")


def _snapshot_of(other: Any, model: Model, **options: Any) -> Snapshot | None:
    """What a model, the path of one, or data shows. Data is read as `model` read its own; None if empty."""
    paths = paths_of(other)
    if any(map(is_model, paths)):
        if len(paths) > 1:
            raise InputError("A model is compared with one other model, or with inputs. Name only one model.")
        other = load_model(paths[0])
    if isinstance(other, Model):
        return Snapshot.of_model(other, seed=1)
    with open_log(other, model.reading.without_attributes(), **options) as log:
        return None if log.is_empty else Snapshot.of_log(log, model)


def is_model(path: str) -> bool:
    """Whether a path holds a model, even a damaged one, and not a log."""
    try:
        system, file = find_manifest(path)
    except InputError:
        return False
    in_folder = file != files.locate(path)[1]
    return in_folder or looks_like_manifest(files.read_bytes(system, file, 4096))


def _only_in(side: Snapshot, other: Snapshot) -> list[str]:
    """The events that only one side has, commonest first."""
    alphabet = side.automaton.alphabet.extended(side.events)
    counts = side.symbol_counts(alphabet)
    if side.fragments is not None:
        counts = np.bincount(side.fragments.symbols(alphabet), minlength=alphabet.size)
    names = alphabet.names.take(np.argsort(-counts, kind="stable")).to_pylist()
    shared = {None, *other.events}
    return [name for name in names if name not in shared]
