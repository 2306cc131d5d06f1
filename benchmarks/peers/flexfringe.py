"""FlexFringe, given as the path of its binary. Its presets are in the `ini` folder beside it."""

import csv
from pathlib import Path

import numpy as np

from benchmarks.process import Run, measure

PRESETS = ("alergia", "alergia94", "likelihood", "spdfa")


def labelled(pautomac: Path, copy: Path) -> Path:
    """A PAutomaC file in the Abbadingo format, which FlexFringe reads."""
    header, *lines = pautomac.read_text().splitlines()
    copy.write_text("\n".join([header, *(f"1 {line}" for line in lines), ""]))
    return copy


def learn(binary: Path, preset: str, traces: Path, limit: float = 1800) -> Run:
    return measure(
        binary, "--ini", binary.parent / "ini" / f"{preset}.ini", traces.name, cwd=traces.parent, limit=limit
    )


def log_probs(binary: Path, learned_from: Path, traces: Path) -> np.ndarray:
    model = f"{learned_from.name}.ff.final.json"
    options = "--ini", binary.parent / "ini/predict-css.ini", "--predictreset", 1, "--aptafile", model
    measure(binary, *options, traces.name, cwd=traces.parent)
    with open(traces.parent / f"{model}.result") as result:
        return np.array([float(row[" sum scores"]) for row in csv.DictReader(result, delimiter=";")])
