"""Models of earlier format versions, brought up to date as they are loaded."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from pdfa_spark.model.reading import TURNED_OFF, Masking, Reading
from pdfa_spark.model.tables import COUNT

_PENDING_THRESHOLD = 1e300  # how format 1 marks a kept trace that is not in the sample

# Format 1 read every raw log with these patterns, and did not store them. They must never change.
_HEADER_1 = (
    r"^(?:\[?(?P<time>(?i:(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?:(?:\d{1,4}[-/.] ?\d\d?[-/.]"
    r" ?\d{1,4}|\d{4}年\d\d?月\d\d?日|\d{4}[-/ ](?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    r"\.?[-/ ]\d\d?|\d\d?(?:\.|st|nd|rd|th)?[-/ ]?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)["
    r"a-z]*\.?[-/ ,]*\d{2,4}|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? +\d\d?(?:st|"
    r"nd|rd|th)?(?:,? \d{4})?)[t_ ,:-]+)?\d\d?:\d\d(?::\d\d(?:[.,:]\d+)?)?(?: ?[ap]m\b)?(?: ?(?:(?:utc"
    r"|gmt)?[+-]\d\d?(?::?\d\d)?|west|cest|eest|aest|aedt|utc|gmt|wet|bst|cet|eet|msk|jst|kst|est|edt|"
    r"cdt|cst|mst|mdt|pst|pdt|z)\b)?(?: (?:19|20)\d\d\])?|\d{6,8}[ t]\d{6}z?))\]?[\s:|-]+(?:(?:(?:\d+|"
    r"\[[^\]]*\]|[\w.]+ -)[\s|-]+){0,2}\[?(?P<level>TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|"
    r"CRITICAL|FATAL)\b\]?[\s:|-]*(?:\[[^\]\s]*\] +)?(?:\S+(?::| +-) +)?|(?P<host>[\w.-]+) +(?P<progra"
    r"m>[^\s\[:]+)(?:\[(?P<pid>\d+)\])?:(?: +|$))?)?"
)
_MASKING_1 = Masking(
    masks=(
        (r"""[^\s=:,;()\[\]{}"']*\d[^\s=:,;()\[\]{}"']*""", "<*>"),
        (
            r"\b(?i:(?:mon|tue|wed|thu|fri|sat|sun),? (?:<\*> )?"
            r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))\b",
            "<*>",
        ),
        (r"<\*>(?:[\s,:]+<\*>)+", "<*>"),
    ),
    word=r"(?:^|(?<=[ =]))[^ =]*=?",
    outcome=None,
    longest=None,
)


def migrated_reading(reading: Reading, version: int) -> Reading:
    """Add to `reading` what an earlier format left to the code, so that it gives the same events."""
    if version > 1:
        return reading
    return replace(
        reading,
        headers=(_HEADER_1,) if reading.format == "log" or reading.message else (),
        masking=_MASKING_1 if reading.message else None,
        as_parsed=True,
        lifecycle=TURNED_OFF,
        ties_from_top=True,
        first_case_only=bool(reading.case),
        keep_secrets=bool(reading.event or reading.message),
    )


def migrated(tables: dict[str, pa.Table], version: int) -> dict[str, pa.Table]:
    """Convert the tables of a model's parts to today's format."""
    return _from_format_1(tables) if version == 1 else tables


def _from_format_1(tables: dict[str, pa.Table]) -> dict[str, pa.Table]:
    # Its calibration is of another statistic. A new one is made from the kept traces when it is needed.
    tables = {name: table for name, table in tables.items() if name.removeprefix(COUNT) != "calibration"}
    for name in tables.keys() & {"update_traces", COUNT + "update_traces"}:
        thresholds = tables[name]["threshold"].to_numpy()
        pending = thresholds >= _PENDING_THRESHOLD
        others = tables[name].drop_columns("threshold")
        tables[name] = others.append_column("pending", [pending]).append_column(
            "threshold", [np.where(pending, 0.0, thresholds)]
        )
    return tables | (_ledger_from_format_1(tables["inputs"]) if "inputs" in tables else {})


def _ledger_from_format_1(inputs: pa.Table) -> dict[str, pa.Table]:
    """Split the table into runs and files. A row had its run's digest, and no name if from memory."""
    is_named = [bool(source) for source in inputs["source"].to_pylist()]
    keys = list(zip(inputs["digest"].to_pylist(), is_named, strict=True))
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys), 1)}
    runs = [
        {"run": run, "digest": key[0], "case_digest": "", "witnesses": []} for key, run in numbers.items()
    ]
    inputs = inputs.drop_columns("digest").append_column("run", [[numbers[key] for key in keys]])
    for name in ("checksum", "stamp"):
        inputs = inputs.append_column(name, pa.repeat("", len(inputs)))
    kinds = {"run": pa.int64(), "digest": pa.string(), "case_digest": pa.string()}
    schema = pa.schema(kinds | {"witnesses": pa.list_(pa.uint64())})
    return {
        "runs": pa.Table.from_pylist(runs, schema),
        "inputs": inputs.filter(pa.array(is_named, pa.bool_())),
    }


def migrated_state(manifest: dict[str, Any], version: int) -> dict[str, Any]:
    """Convert the manifest of a state to today's format."""
    if version > 1:
        return manifest

    def migrated_snapshot(saved: dict[str, Any]) -> dict[str, Any]:
        # Format 1 has the evidence for two kinds of cut, in fixed point, and then two counts of cases.
        *evidence, cases, unexplained = saved["start_evidence"]
        nats = max(evidence) / 2**20 if unexplained <= cases / 4 else 0.0
        return saved | {"start_evidence": nats, "left": []}

    return manifest | {name: migrated_snapshot(manifest[name]) for name in ("current", "previous")}
