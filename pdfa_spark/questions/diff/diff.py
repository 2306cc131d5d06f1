"""What changed from one model to another, or to new data."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from pdfa_spark.core import files
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.progress import phase
from pdfa_spark.inputs.columns.clocks import weekdays_off
from pdfa_spark.inputs.keywords import InputOptions, Unpack
from pdfa_spark.inputs.options import parse_options
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.choice import paths_of
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.distances import prefix_distance
from pdfa_spark.model.divergence import kl_divergence
from pdfa_spark.model.record import Model
from pdfa_spark.model.walk import walk
from pdfa_spark.questions.comparing.compare import FALSE_ALARM_RATE, Criteria, check_listing, compare
from pdfa_spark.questions.comparing.results import ChangedStep
from pdfa_spark.questions.diff.results import ChangedPrefix, Diff
from pdfa_spark.questions.diff.snapshot import Snapshot, pool
from pdfa_spark.storage.guard import OutputKind, has_signature
from pdfa_spark.storage.manifest import find_manifest, looks_like_manifest
from pdfa_spark.storage.store import load_model
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import in_real_time

TOP = 10
DIFF_FILE = OutputKind("an earlier diff", has_signature(rb'^\{"distance":'), (".json",))


def diff(
    model: Model,
    other: Any,
    *,
    top: int = TOP,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    **options: Unpack[InputOptions],
) -> Diff:
    """Say what changed from `model` to `other`, which is a model, the path of one, or data.

    `top` is the most rows in each list, and `false_alarm_rate` the chance of calling noise a change.
    """
    check_listing(top, false_alarm_rate)
    # A misspelt option is refused even where no log is read.
    parse_options({name: value for name, value in options.items() if name not in ("engine", "master")})
    other = _loaded_if_model(other)
    shown = _snapshot_of(other, model, options)
    after = shown or Snapshot.of_model(model, seed=0)  # an empty input shows no change
    with phase("Testing for change"), ThreadPoolExecutor(1) as background:
        measuring = background.submit(kl_divergence, after.automaton, model.automaton)
        distance = prefix_distance(model.automaton, after.automaton, top=top)
        before = Snapshot.of_model(model, seed=0)
        first, second, pooled = pool(before, after)
        if isinstance(other, Model) and weekdays_off(model.reading) != weekdays_off(other.reading):
            first, second = (
                each._replace(timed=each.timed and in_real_time(each.timed)) for each in (first, second)
            )
        found = compare(first, second, Criteria(pooled, false_alarm_rate, top))
    divergence = measuring.result()
    return Diff(
        distance=distance.value,
        witness=distance.witnesses[0].events if distance.witnesses else [],
        changed=found.p_value <= false_alarm_rate,
        **found | {"changes": [_with_state(step, model.automaton) for step in found.changes]},
        new_events=_only_in(after, before),
        vanished_events=_only_in(before, after),
        prefixes=[ChangedPrefix(prefix=events, before=p, after=q) for events, p, q in distance.witnesses],
        distance_error=distance.error,
        kl_bits_per_event=divergence.per_event,
        kl_bits_per_trace=divergence.per_trace,
        kl_standard_error=divergence.standard_error,
        traces=[before.size, after.size if shown else 0],
        began_earlier=after.began_earlier,
        open=after.open,
    )


def _with_state(step: ChangedStep, automaton: Automaton) -> ChangedStep:
    """Add the state of `automaton` that the step's prefix leads to."""
    node = walk(automaton, Batch.from_lists([step.prefix])).last_states[0]
    state = None if node == NOWHERE else int(automaton.homes[node])
    return ChangedStep({"prefix": step.prefix, "state": state} | step)


def _loaded_if_model(other: Any) -> Any:
    paths = paths_of(other)
    if not any(map(is_model, paths)):
        return other
    if len(paths) > 1:
        raise InputError("A model is compared with one other model, or with inputs. Name only one model.")
    return load_model(paths[0])


def _snapshot_of(other: Any, model: Model, options: InputOptions) -> Snapshot | None:
    """Take the snapshot of a model or of data, which is read as `model` read its own. None if it is empty."""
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
    """List the events that `side` has and `other` lacks, commonest first."""
    alphabet = side.automaton.alphabet.extended(side.events)
    counts = side.symbol_counts(alphabet)
    if side.cohort.fragments is not None:
        counts = np.bincount(side.cohort.fragments.symbols(alphabet), minlength=alphabet.size)
    names = alphabet.names.take(np.argsort(-counts, kind="stable")).to_pylist()
    shared = {None, *other.events}
    return [name for name in names if name not in shared]
