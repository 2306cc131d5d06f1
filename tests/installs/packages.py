"""The project in the forms that pip installs."""

import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]


def call(*command, **options):
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def package_from(origin, folder):
    """What to give pip: a wheel of the working tree, built in `folder`, or the git URL of the last commit."""
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, PROJECT)
        return next(folder.glob("*.whl"))
    if not (PROJECT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    return f"git+{PROJECT.as_uri()}"
