"""A wheel brings every file of the package, and the command starts from it and from a git URL."""

import os
import sys

import pytest

from tests.installs.packages import PROJECT, call, package_from


def files_of(package):
    paths = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in paths}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_elsewhere(origin, tmp_path):
    site, package = tmp_path / "site", package_from(origin, tmp_path)
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, package)
    if origin == "wheel":  # the git URL has the last commit, which the working tree may be ahead of
        assert files_of(site / "pdfa_spark") == files_of(PROJECT / "pdfa_spark")

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    imported = call(sys.executable, "-c", "import pdfa_spark; print(pdfa_spark.__file__)", **away)
    assert imported.startswith(str(site))
    assert "audit" in call(site / "bin/pdfa-spark", "--help", **away)
