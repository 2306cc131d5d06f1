"""The one way in: any input becomes a `Log`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from pdfa_spark.engines.choice import open_engine
from pdfa_spark.engines.dataset import Engine
from pdfa_spark.errors import InputError
from pdfa_spark.inputs.arrays import read_traces
from pdfa_spark.inputs.columns import RoleFinder, Roles, spelled
from pdfa_spark.inputs.cutting import Cutting
from pdfa_spark.inputs.events import read_cases
from pdfa_spark.inputs.grouping import Grouping, count_buckets
from pdfa_spark.inputs.log import Log
from pdfa_spark.inputs.opening import open_source, paths_of
from pdfa_spark.inputs.options import Options, parse_options, parse_span
from pdfa_spark.inputs.source import Source, digest, respelled
from pdfa_spark.inputs.spellings import UNREADABLE
from pdfa_spark.inputs.tables import EventTable
from pdfa_spark.inputs.times import ORDERS, Clock, choose_clock, time_values
from pdfa_spark.inputs.values import numerals
from pdfa_spark.inputs.where import Condition, columns_of, joined, parse_where
from pdfa_spark.progress import logger
from pdfa_spark.traces.batch import Batch

CUTS = ("gap", "window", "stride")


@contextmanager
def open_log(
    data: Any,
    remembered: Mapping[str, Any] | None = None,
    *,
    engine: str = "auto",
    master: str | None = None,
    **options: Any,
) -> Iterator[Log]:
    """Read `data` on the engine that suits it.

    `remembered` is a model's `reading`, which is followed where it fits the input. `options` override it.
    """
    given = parse_options(options)
    was_table = (remembered or {}).get("format") == "table" and not given.format
    if was_table and any(
        re.fullmatch(r"\w+(\.\w+){0,2}", path) and _is_no_file(path) for path in paths_of(data)
    ):
        given = replace(given, format="table")
    with open_engine(
        "spark" if given.format == "table" and engine == "auto" else engine, master, data
    ) as chosen:
        if isinstance(data, Batch):
            batch = (
                data if data.cases is not None else replace(data, cases=numerals(np.arange(len(data)) + 1))
            )
            yield Log(chosen, chosen.distribute(list(batch.pieces())), len(batch.codes))
        else:
            yield _read(open_source(data, chosen, given, remembered or {}), chosen, given, remembered)


def _is_no_file(path: str) -> bool:
    import os

    return not os.path.exists(path)


def _read(source: Source, engine: Engine, options: Options, remembered: Mapping[str, Any] | None) -> Log:
    known = remembered or {}
    cuts = {name: getattr(options, name) for name in CUTS}
    recalls_cuts = not (options.gap or options.window)
    if recalls_cuts:
        cuts = {name: cuts[name] or known.get(name) for name in CUTS}
    is_cut = any(parse_span(cuts[name], name) for name in CUTS)
    roles = RoleFinder(source.head, source.name, options, known).find(needs_case=not is_cut)
    if recalls_cuts and roles.trace and not known.get("trace"):  # these traces are cut already
        cuts = dict.fromkeys(CUTS)
    if not (roles.trace or roles.time or source.is_ordered):
        raise InputError(
            f"The rows of {source.name} have no order of their own, and it has no time column with a usual "
            "name. Name a time or a step number with --time."
        )
    clock, time_format = _clock(source, roles, options, known)
    cutting = Cutting.parse(cuts["gap"], cuts["window"], cuts["stride"], clock)
    recalled = [] if options.where else _recalled_conditions(source, known)
    conditions = [*source.conditions, *recalled]
    rows, size = source.read(engine, roles.columns, conditions)
    skip = bool(known.get("skip_bad_rows") if options.skip_bad_rows is None else options.skip_bad_rows)
    where = options.where or joined(recalled)
    when_empty = (
        f"No row of {source.name} meets --where {where}."
        if where
        else f"{source.name} is empty: it holds no events."
    )
    learned: dict[str, Any] = {}
    if roles.trace:
        traces, tally, size = read_traces(rows, roles, cutting)
        tally.check(skip, when_empty)
        skipped = tally.bad
    else:
        suspect = ", ".join(map(str, roles.event)) if remembered is None else None
        grouping = Grouping(count_buckets(size) if roles.case else 1, cutting, skip, when_empty, suspect)
        table = EventTable(rows, roles, grouping, known)
        traces, skipped = table.traces(
            clock and table.settle_dates(clock, source.head, options.time_format in ORDERS)
        )
        learned = table.learned
    if skipped:
        logger.warning("Skipped %s bad row%s.", f"{skipped:,}", "s" * (skipped > 1))
    reading = {
        "format": source.format,
        "named_format": source.named_format,
        **({"case": ["none"], "time": ["none"]} if not roles.trace else {}),
        **roles.to_json(),
        "time_format": time_format,
        **cuts,
        "where": joined(recalled or _lasting_conditions(source, roles, options)),
        "skip_bad_rows": skip,
        "delimiter": getattr(getattr(source, "options", None), "delimiter", None),
        "encoding": getattr(getattr(source, "options", None), "encoding", None),
        "templates": known.get("templates"),
        **learned,
    }

    def find_sources() -> dict[str, str]:
        rest = f" where {joined(conditions)}" if conditions else ""
        return {name + rest: digest(mark, rest) for name, mark in source.fingerprints(roles.columns).items()}

    return Log(engine, traces, size, {k: v for k, v in reading.items() if v}, skipped, find_sources)


def _clock(
    source: Source, roles: Roles, options: Options, known: Mapping[str, Any]
) -> tuple[Clock | None, str | None]:
    if not roles.time:
        return None, None
    sample = time_values([field.of(source.head) for field in roles.time])
    if not options.time_format and known.get("time_format"):
        clock = choose_clock(sample, known["time_format"])
        if (clock.read(sample).ticks != UNREADABLE).any():
            return clock, known["time_format"]
    return choose_clock(sample, options.time_format), options.time_format


def _recalled_conditions(source: Source, known: Mapping[str, Any]) -> list[Condition]:
    names = source.head.column_names
    fitting = [c for c in parse_where(known.get("where")) if all(spelled(name, names) for name in c.columns)]
    if fitting:
        logger.warning(
            "Reading only rows where %s, as the model did. For all rows, give --where true.", joined(fitting)
        )
    return fitting


def _lasting_conditions(source: Source, roles: Roles, options: Options) -> list[Condition]:
    """Those that pick events within cases, and so shape the traces. One that picks cases or a period does not."""
    if roles.trace:
        return []
    passing = [*source.partition_columns, *(field.column for field in roles.time)]
    owners = read_cases(source.head, roles.case)[0].distinct().codes
    lasting = []
    with suppress(InputError):  # Spark has functions that DuckDB lacks
        for condition in parse_where(options.where):
            columns = columns_of([condition])
            if any(spelled(name, passing) or re.search(_PERIOD, name.lower()) for name in columns):
                continue
            kept = condition.holds(respelled(source.head, columns, source.name))
            on_events = any(
                spelled(name, [field.column for field in roles.event or roles.message]) for name in columns
            )
            if (on_events or len(np.intersect1d(owners[kept], owners[~kept]))) and not re.search(
                r"\d{4}-\d\d", condition.sql
            ):
                lasting.append(condition)
    return lasting


_PERIOD = r"(^|[\W_])(date|day|dt|ds|hour|week|month|year|time|timestamp|ts)$"
