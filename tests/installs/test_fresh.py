"""Installs into empty environments, at both ends of the versions that `pyproject.toml` allows."""

import csv
import json
import os
import re

import pytest

from tests.installs.packages import PROJECT, call, package_from

OLDEST, NEWEST = os.environ["PDFA_PYTHONS"].split()
XES = """<log><trace><string key="concept:name" value="first"/>
<event><string key="concept:name" value="open"/></event>
<event><string key="concept:name" value="close"/></event>
</trace></log>"""


def lowest_dependencies():
    declared = re.search(r"(?ms)^dependencies = \[(.*?)^\]", (PROJECT / "pyproject.toml").read_text())[1]
    return [f"{name}=={version}" for name, version in re.findall(r'"([\w-]+)>=([\d.]+)', declared)]


def check_first_commands(program, folder, environment):
    def run(*arguments):
        return call(program, *arguments, cwd=folder, env=environment)

    run("demo")
    assert (folder / "demo/report.html").stat().st_size > 500_000

    run("audit", "demo/new_orders.csv", "-o", "audit.csv", "--report", "audit.html")
    assert (folder / "audit.html").stat().st_size > 500_000
    verdicts = [row["anomaly"] for row in csv.DictReader((folder / "audit.csv").read_text().splitlines())]
    assert (len(verdicts), verdicts[0], verdicts[-1]) == (1000, "true", "false")

    found = json.loads(run("changes", "demo/past_orders.csv", "--json"))
    assert (found["cases"], found["changed"]) == (5000, False)

    job = {"model": "demo/model", "inputs": "demo/new_orders.csv", "engine": "embedded", "top": 3}
    (folder / "job.json").write_text(json.dumps(job))
    python, script = program.with_name("python"), PROJECT / "jobs/score.py"
    assert len(call(python, script, "--config", "job.json", cwd=folder, env=environment).splitlines()) == 4

    (folder / "log.xes").write_text(XES)
    assert json.loads(run("traces", "log.xes")) == {"case": "first", "events": ["open", "close"]}


@pytest.mark.parametrize(
    ("python", "origin", "pins"),
    [(OLDEST, "wheel", lowest_dependencies()), (NEWEST, "git", [])],
    ids=["oldest", "newest"],
)
def test_a_fresh_install_works(python, origin, pins, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    programs = tmp_path / "venv/bin"
    call(python, "-m", "venv", programs.parent, env=environment)
    package = package_from(origin, tmp_path)
    call(programs / "pip", "install", "--no-compile", package, *pins, env=environment)
    check_first_commands(programs / "pdfa-spark", tmp_path, environment)
