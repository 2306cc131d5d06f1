"""The manual names every option of the commands, and none that they lack."""

import re
from pathlib import Path

from pdfa_spark.cli.main import COMMANDS, command_named

DOCS = Path(__file__).parents[2] / "docs"
PAGES = [page for part in ("guide", "reference", "method") for page in (DOCS / part).glob("*.md")]
NAMED = {name for page in PAGES for name in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", page.read_text())}
OPTIONS = [
    each for name in COMMANDS for each in command_named(name).params if each.param_type_name == "option"
]
OF_SPARK = "archives conf deploy-mode executor-cores executor-memory files jars packages properties-file"
OF_OTHERS = f"{OF_SPARK} py-files config no-deps secret timestamps user"


def test_every_option_is_in_the_manual():
    assert sorted({option.opts[-1] for option in OPTIONS if NAMED.isdisjoint(option.opts)}) == []


def test_every_option_in_the_manual_exists():
    known = {name for option in OPTIONS for name in (*option.opts, *option.secondary_opts)}
    known |= {f"--{name}" for name in OF_OTHERS.split()}
    assert sorted(name for name in NAMED - known if name.startswith("--")) == []
