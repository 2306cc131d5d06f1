"""The package as users install it, run away from the checkout, and the example in the docs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]


def call(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_elsewhere(origin, tmp_path):
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, PROJECT)
        package = next(tmp_path.glob("*.whl"))
    elif (PROJECT / ".git").exists():
        package = f"git+{PROJECT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    site = tmp_path / "site"
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, package)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert call(sys.executable, "-c", "import pdfa_spark; print(pdfa_spark.__file__)", **away).startswith(
        str(site)
    )

    call(site / "bin/pdfa-spark", "demo", **away)
    assert (tmp_path / "demo/report.html").stat().st_size > 500_000
    (tmp_path / "log.txt").write_text("a b\na c\n")
    summary = call(
        site / "bin/pdfa-spark", "learn", "log.txt", "--format", "lines", "-o", "model", "--json", **away
    )
    assert json.loads(summary)["events"] == 4


def test_the_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", (PROJECT / "docs/python.md").read_text())[1], names)
    verdict = names["model"].score([["open", "ship"]]).to_pylist()[0]
    assert (verdict["anomaly"], verdict["position"]) == (True, 2)
