"""How often `repair` names a planted slip, in generated processes and in the labelled dirty logs.

A planted slip counts only if the source cannot make the trace that it gives. Many are ambiguous all the
same: nothing shows which branch of a choice was skipped. So `outcome` has several meanings of right.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.csv

import pdfa_spark
from benchmarks.bench import Bench, Table
from benchmarks.block_processes import Random, Trace, fits, play, random_block
from pdfa_spark.detectors.order.repair.edits import EXTRA, NONE, REPEATED, REPLACED, SKIPPED, SWAPPED, Repairs
from pdfa_spark.detectors.order.repair.search import find_repairs
from pdfa_spark.detectors.surprise import least_likely, recovered
from pdfa_spark.example.shop import ordinary_orders
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.model.walk import walk
from pdfa_spark.traces.batch import Batch

TRAINING_TRACES = 5000
SLIPS = 1000
SOURCES = 8  # of each generated family
DIRTY_LOGS = "paper", "medium", "gigantic", "wide", "Receipt", "Declarations"


class Edit(NamedTuple):
    """Puts `added` for `removed` events, from index `start`."""

    kind: int
    start: int
    removed: int
    added: Trace

    def applied(self, trace: Trace) -> Trace:
        return trace[: self.start] + self.added + trace[self.start + self.removed :]

    @property
    def size(self) -> int:
        return max(self.removed, len(self.added))


class Source(NamedTuple):
    traces: list[Trace]
    can_make: Callable[[Trace], bool]


def shop_source(seed: int) -> Source:
    # The shop has few variants, and this sample holds all but those with very long loops.
    variants = set(map(tuple, ordinary_orders(200_000).events().to_pylist()))
    orders = ordinary_orders(TRAINING_TRACES + SLIPS).events().to_pylist()
    return Source(orders, lambda trace: tuple(trace) in variants)


def process_source(seed: int) -> Source:
    random = np.random.default_rng(seed)
    process = random_block(int(random.integers(12, 31)), random, count(1))
    return Source([play(process, random) for _ in range(TRAINING_TRACES + SLIPS)], partial(fits, process))


def automaton_source(seed: int, symbols: int, branching: int) -> Source:
    source = random_pdfa(20, symbols, branching=branching, seed=seed)
    traces = sample_batch(source, TRAINING_TRACES + SLIPS).events().to_pylist()
    return Source(traces, lambda trace: log_probs(source, Batch.from_lists([trace]))[0] > -np.inf)


SOURCES_OF_SLIPS: dict[str, Callable[[int], Source]] = {
    "Demo shop": shop_source,
    "Block-structured processes": process_source,
    "Random PDFAs, 2 of 30 events in a state": partial(automaton_source, symbols=30, branching=2),
    "Random PDFAs, 4 of 10 events in a state": partial(automaton_source, symbols=10, branching=4),
}


def plant(trace: Trace, events: list[str], random: Random) -> tuple[Trace, Edit] | None:
    """A trace with one random slip and the edit that undoes it, or None if the trace is too short for it."""
    kind, size = random.choice([SKIPPED, EXTRA, REPEATED, SWAPPED, REPLACED]), int(random.integers(1, 4))
    passed = int(random.integers(1, 6))
    length = {EXTRA: 0, SWAPPED: size + passed, REPLACED: 1}.get(kind, size)
    if length > len(trace):
        return None
    start = int(random.integers(len(trace) - length + 1))
    if kind == REPEATED:
        start, length = start + size, 0
    stretch, split = trace[start : start + length], random.choice([size, passed])
    wrong = {
        SKIPPED: [],
        EXTRA: random.choice(events, size).tolist(),
        REPEATED: trace[start - size : start],
        SWAPPED: stretch[split:] + stretch[:split],
        REPLACED: random.choice(events, 1).tolist(),
    }[kind]
    return Edit(kind, start, length, wrong).applied(trace), Edit(kind, start, len(wrong), stretch)


def as_edit(repairs: Repairs, row: int, trace: Trace, automaton: Automaton) -> Edit | None:
    kind, start, length, split = (int(field[row]) for field in repairs[:4])
    stretch, missing = trace[start : start + length], repairs.missing[row]
    if kind == SWAPPED:
        return Edit(kind, start, length, stretch[split:] + stretch[:split])
    added = automaton.alphabet.names.take(missing[missing >= 0]).to_pylist()
    return None if kind == NONE else Edit(kind, start, length, added)


def repair(automaton: Automaton, traces: list[Trace]) -> list[Edit | None]:
    batch = Batch.from_lists(traces)
    running = np.zeros(len(batch), bool)
    places = least_likely(recovered(automaton, walk(automaton, batch), running), running).places
    repairs = find_repairs(automaton, batch, places, running)
    return [as_edit(repairs, row, trace, automaton) for row, trace in enumerate(traces)]


def outcome(source: Source, trace: Trace, planted: Edit, found: Edit | None) -> dict[str, bool]:
    edit = found or Edit(NONE, 0, 0, [])
    repaired = edit.applied(trace)
    restored = repaired == planted.applied(trace)
    return {
        "The planted edit": edit == planted,
        "The same trace": restored,
        "That, or as small an edit that fits": restored
        or edit.size <= planted.size
        and source.can_make(repaired),
        "The planted kind": edit.kind == planted.kind,
        "No repair": not found,
    }


def planted_outcomes(source: Source, seed: int) -> dict[str, float]:
    random = np.random.default_rng(seed)
    training, held_out = source.traces[:TRAINING_TRACES], source.traces[TRAINING_TRACES:]
    automaton = pdfa_spark.learn(training).automaton
    events = [*automaton.alphabet.events, "Never seen"]
    tried = (plant(trace, events, random) for trace in held_out)
    slips = [slip for slip in tried if slip and not source.can_make(slip[0])]
    edits = repair(automaton, [trace for trace, _ in slips])
    rows = [outcome(source, *slip, found) for slip, found in zip(slips, edits, strict=True)]
    return {title: np.mean([row[title] for row in rows]) for title in rows[0]}


def planted_slips(bench: Bench) -> Table:
    table: Table = []
    for name, make in SOURCES_OF_SLIPS.items():
        rows = [planted_outcomes(make(seed), seed) for seed in range(1 if make is shop_source else SOURCES)]
        table.append(
            {"": name} | {title: f"{np.mean([row[title] for row in rows]):.3f}" for title in rows[0]}
        )
    return table


def matches_label(found: Edit, trace: Trace, kind: str, details: dict) -> bool:
    """Whether an edit undoes a labelled slip. Of a skip only place and size are known. One insert will do."""
    if kind == "SkipSequence":
        return (found.kind, found.start, len(found.added)) == (SKIPPED, details["start"], details["size"])
    if kind == "Insert":
        dropped = range(found.start, found.start + found.removed)
        return found.kind in (EXTRA, REPEATED) and set(dropped) <= set(details["indices"])
    size = details["size"]
    if kind == "Rework":
        return found.applied(trace) == Edit(REPEATED, details["start"], size, []).applied(trace)
    now = details["shift_to"]
    before = details["shift_from"] - (size if kind == "Early" else 0)
    rest = trace[:now] + trace[now + size :]
    return found.applied(trace) == rest[:before] + trace[now : now + size] + rest[before:]


def labelled_outcomes(folder: Path, log: str) -> dict[str, str]:
    traces = defaultdict(list)
    for row in pyarrow.csv.read_csv(folder / f"{log}-0.25.csv.gz").sort_by("step").to_pylist():
        traces[row["case"]].append(row["event"])
    labels = pyarrow.csv.read_csv(folder / f"{log}-0.25.labels.csv.gz").to_pylist()
    slips = [(traces.pop(row["case"]), row["kind"], json.loads(row["details"])) for row in labels]
    clean = list(traces.values())
    variants = set(map(tuple, clean))
    slips = [slip for slip in slips if slip[1] != "Attribute" and tuple(slip[0]) not in variants]
    edits = repair(pdfa_spark.learn(clean).automaton, [trace for trace, _, _ in slips])
    right = defaultdict(list)
    for (trace, kind, details), found in zip(slips, edits, strict=True):
        right[kind].append(bool(found) and matches_label(found, trace, kind, details))
    shares = {kind: right[kind] for kind in sorted(right)}
    shares |= {"All": sum(right.values(), []), "No repair": [not found for found in edits]}
    return {title: f"{np.mean(outcomes):.3f}" for title, outcomes in shares.items()}


def labelled_slips(bench: Bench) -> Table:
    """Learns from the clean cases of each dirty log, and repairs the labelled ones that equal none."""
    return [{"": log} | labelled_outcomes(bench.data / "dirty", log) for log in DIRTY_LOGS]
