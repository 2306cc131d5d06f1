"""Rules: the bits that they save on real logs, how surely planted ones are found, and their cost."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import pdfa_spark
from benchmarks import claims, logs
from benchmarks.bench import Bench, Table
from benchmarks.process import PRODUCT, best_of
from pdfa_spark.inputs.read import open_input

SYMPTOMS = (
    "DisfuncOrg Hypotensie Hypoxie InfectionSuspected Infusion Oligurie SIRSCritHeartRate SIRSCritLeucos "
    "SIRSCritTachypnea SIRSCritTemperature SIRSCriteria2OrMore"
)
# Each log's file, and columns that do not tell how a case ended.
LOGS = {
    "Domestic": ("BPI_2020_DomesticDeclarations.xes.gz", "org:resource org:role case:Amount"),
    "Permit": (
        "BPI_2020_PermitLog.xes.gz",
        "org:resource org:role case:RequestedBudget case:OrganizationalEntity",
    ),
    "BPI 2012": ("bpic2012.xes.gz", "org:resource case:AMOUNT_REQ"),
    "Receipt": ("receipt.csv", "org:resource org:group case:department"),
    "Sepsis": ("sepsis.csv", f"org:group Age Diagnose CRP LacticAcid Leucocytes {SYMPTOMS}"),
    "Road fines": ("RTFMP.xes.gz", "org:resource amount expense paymentAmount totalPaymentAmount"),
}
SET_ASIDE = ("Sepsis", "Road fines")  # no constant was chosen by them
MOST_CASES = 30_000  # a fifth of the road fines
RUNS, SHUFFLES = 200, 40
COSTLY_EVENTS = 20_000_000


def events_of(bench: Bench, name: str) -> tuple[pd.DataFrame, list[str]]:
    """The cases of three events or more, with the lifecycle in each name. Also returns the attributes."""
    file, columns = LOGS[name][0], LOGS[name][1].split()

    def write(path: Path) -> None:
        with open_input(bench.data / "process" / file) as opened:
            roles = opened.plan.roles
            scan = opened.source.read(opened.engine, [*roles.columns, *columns], [])
            rows = pa.concat_tables([each.table for each in scan.rows.collect()]).to_pandas()
        case, event, time = (rows[role[0].column] for role in (roles.case, roles.event, roles.time))
        if roles.lifecycle and (transitions := rows[roles.lifecycle[0].column]).nunique() > 1:
            event = event + "+" + transitions
        time = pd.to_datetime(time, utc=True, format="mixed")
        pd.DataFrame({"case": case.fillna("NA"), "event": event, "time": time, **rows[columns]}).to_parquet(
            path
        )

    events = pd.read_parquet(logs.made(bench.work / f"attributes-{name}.parquet", write))
    numbers = pd.factorize(events["case"])[0]
    is_kept = (np.bincount(numbers)[numbers] >= 3) & (numbers % max(1, numbers.max() // MOST_CASES) == 0)
    return events[is_kept], columns


def held_out_bits(events: pd.DataFrame, columns: Sequence[str], latest: bool) -> list[float]:
    """The bits of the automaton, with rules on the date, and with those on `columns` too."""
    ranks = events["case"].map(events.groupby("case")["time"].min().rank(method="first") - 1)
    is_held = ranks >= 0.8 * ranks.max() if latest else ranks % 5 == 4
    bits = []
    for attributes in None, columns:
        model = pdfa_spark.learn(events[~is_held], attributes=attributes, complete=True, engine="embedded")
        fit = model.evaluate(events[is_held], complete=True, engine="embedded")
        bits += [fit.bits_per_event] * (not bits) + [fit.bits_per_event_with_attributes]
    return bits


def bits_saved(bench: Bench, names: Sequence[str] = tuple(LOGS)) -> Table:
    table: Table = []
    for latest, held_out in enumerate(("Every fifth", "The latest fifth")):
        bits = {name: held_out_bits(*events_of(bench, name), bool(latest)) for name in names}
        means = {"the first four": [name for name in names if name not in SET_ASIDE]}
        means |= {"the last two": [name for name in names if name in SET_ASIDE], "all": list(names)}
        for title, some in means.items():
            if some:
                bits[f"Geometric mean, {title}"] = np.exp(np.log([bits[name] for name in some]).mean(axis=0))
        table += [
            {
                "Held out": held_out,
                "Log": name,
                "Automaton": f"{plain:.3f}",
                "With the date": f"{dated:.3f}",
                "With values too": f"{valued:.3f}",
                "Saved": f"{1 - valued / plain:.1%}",
            }
            for name, (plain, dated, valued) in bits.items()
        ]
    return table


def planted(bench: Bench, runs: int = RUNS) -> Table:
    table: Table = []
    for kind in claims.KINDS:
        for question, options in ("None", {}), ("`--reaches`", {"reaches": "Reject"}):
            found = []
            for seed in range(runs):
                log = claims.Claims.planted(kind, seed)
                found.append(log.check(pdfa_spark.explain(log.events, engine="embedded", **options).rules))
            first, placed = np.mean(found, axis=0)
            table.append(
                {
                    "Planted": kind,
                    "Target": question,
                    "First": f"{first:.1%}",
                    "And within 2 percentiles": f"{placed:.1%}",
                }
            )
    return table


def shuffled(bench: Bench, names: Sequence[str] = tuple(LOGS), runs: int = SHUFFLES) -> Table:
    table: Table = []
    for name in names:
        events, columns = events_of(bench, name)
        shares = events.drop_duplicates(["case", "event"])["event"].value_counts() / events["case"].nunique()
        row: dict[str, object] = {"Log": name}
        for title, options in ("No target", {}), ("`--reaches`", {"reaches": (shares - 0.2).abs().idxmin()}):
            results = (
                pdfa_spark.explain(
                    _shuffled(events, columns, seed), attributes=columns, engine="embedded", **options
                )
                for seed in range(runs)
            )
            row[title] = f"{sum(bool(result.rules) for result in results)} of {runs}"
        table.append(row)
    return table


def _shuffled(events: pd.DataFrame, columns: Sequence[str], seed: int) -> pd.DataFrame:
    """Shuffle a case attribute among the cases, and any other among the events."""
    random, cases = np.random.default_rng(seed), pd.factorize(events["case"])[0]
    firsts, shuffled = np.unique(cases, return_index=True)[1], {}
    for name in columns:
        rows = (
            random.permutation(firsts)[cases] if name.startswith("case:") else random.permutation(len(events))
        )
        shuffled[name] = events[name].to_numpy()[rows]
    return events.assign(**shuffled)


def cost(bench: Bench, events: int = COSTLY_EVENTS) -> Table:
    folder = logs.made(bench.work / f"ten-columns-{events}", lambda draft: _write_ten_columns(draft, events))
    learn, explain = (PRODUCT, "learn", folder, "-o", bench.model), (PRODUCT, "explain", folder, "--json")
    runs = {
        "`learn`": best_of(2, *learn),
        "`explain`": best_of(2, *explain),
        "`explain --reaches`": best_of(2, *explain, "--reaches", logs.seventy_states().alphabet.events[0]),
    }
    return [
        {
            "": name,
            "Time": f"{run.seconds:.1f} s",
            "Memory": f"{run.mebibytes:,.0f} MiB",
            "To `learn`": f"{run.seconds / runs['`learn`'].seconds:.2f}",
            "Rules": len(json.loads(run.out)["rules"]) if "explain" in name else "",
        }
        for name, run in runs.items()
    ]


def _write_ten_columns(folder: Path, events: int) -> None:
    folder.mkdir(exist_ok=True)
    for number, batch in enumerate(logs.batches(logs.seventy_states(), events)):
        rows = logs.event_rows(batch, number)
        cases = (
            np.asarray(pc.utf8_slice_codeunits(rows["case"], 5).cast(pa.int64())) - number * logs.FILE_EVENTS
        )
        has_first = np.logical_or.reduceat(np.append(batch.codes, -1) == 0, batch.offsets[:-1])
        for name, column in _ten_columns(cases, has_first, np.random.default_rng(number)):
            rows = rows.append_column(name, column)
        pq.write_table(rows, folder / f"part-{number:03}.parquet")


def _ten_columns(
    cases: np.ndarray, is_marked: np.ndarray, random: np.random.Generator
) -> Iterator[tuple[str, pa.Array]]:
    """Columns for rows of these `cases`. The region and the amount go with the cases that are marked."""

    def texts(prefix: str, codes: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(codes).cast(pa.string()), "")

    count, rows = len(is_marked), len(cases)
    yield (
        "region",
        texts(
            "region ", (random.integers(8, size=count) * ~(is_marked & (random.random(count) < 0.1)))[cases]
        ),
    )
    yield "amount", pa.array(random.lognormal(6 + 0.2 * is_marked, 1).round(2)[cases])
    for name, values in ("channel", 3), ("product", 500), ("customer", 1_000_000):
        yield name, texts(f"{name} ", random.integers(values, size=count)[cases])
    for name, values in ("host", 20), ("clerk", 200):
        yield name, texts(f"{name} ", random.integers(values, size=rows))
    yield "items", pa.array(random.integers(1, 30, count)[cases])
    yield "priority", pa.array(random.integers(5, size=count)[cases])
    yield "load", pa.array(random.random(rows).round(3))
