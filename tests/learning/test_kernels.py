"""The disk cache never serves code that was compiled for something else."""

import os
import sys

import numba
import numpy as np

from pdfa_spark.core.compiled import kernel
from tests.cluster.processes import call

KERNEL = """
import numpy as np
from pair import Pair
from pdfa_spark.core.compiled import helper, kernel

@helper
def item(values, at):
    return values[at]

@kernel
def read(values, pair):
    return item(values, pair.at)

try:
    # The view ends before its array does, so reading just past it is harmless.
    print(read(np.arange(9)[:3], Pair(at=4, other=1)), len(read.stats.cache_hits))
except IndexError:
    print("caught")
"""


def test_bounds_checks_and_changed_fields_get_code_of_their_own(tmp_path):
    (tmp_path / "program.py").write_text(KERNEL)

    def output(fields, checked):
        (tmp_path / "pair.py").write_text(
            f"import collections\nPair = collections.namedtuple('Pair', {fields})"
        )
        variables = os.environ | {"NUMBA_BOUNDSCHECK": str(int(checked))}
        return call(sys.executable, "-B", tmp_path / "program.py", env=variables).stdout.strip()

    assert output(["at", "other"], checked=False) == "4 0"
    assert output(["at", "other"], checked=False) == "4 1"
    assert output(["at", "other"], checked=True) == "caught"
    assert output(["other", "at"], checked=False) == "4 0"


SCALED = """
from pdfa_spark.core.compiled import kernel
from scaling import scaled
from sizes import OFFSET

@kernel
def apply(value):
    return scaled(value) + OFFSET

print(apply(1), len(apply.stats.cache_hits))
"""
SCALING = """
from pdfa_spark.core.compiled import helper
from sizes import FACTORS

@helper
def scaled(value):
    return value {} FACTORS[1]
"""


def test_a_kernel_is_compiled_again_when_a_constant_or_a_helper_in_another_file_changes(tmp_path):
    (tmp_path / "program.py").write_text(SCALED)

    def output(operator, factor, offset, unused=0):
        (tmp_path / "scaling.py").write_text(SCALING.format(operator))
        (tmp_path / "sizes.py").write_text(
            f"import numpy\nFACTORS, OFFSET, UNUSED = numpy.array([0, {factor}]), {offset}, {unused}"
        )
        return call(sys.executable, "-B", tmp_path / "program.py").stdout.strip()

    assert output("*", 5, 100) == "105 0"
    assert output("*", 5, 100, unused=1) == "105 1"
    assert output("*", 5, 200) == "205 0"
    assert output("*", 7, 200) == "207 0"
    assert output("+", 7, 200) == "208 0"


def first(values):
    return values[0]


def test_processes_that_compile_at_once_do_not_swap_their_code(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(first)(np.arange(1, 3))
    [index] = tmp_path.rglob("*.nbi")
    # The other process reads the index before this entry is there, and its own is then overwritten.
    index.rename(tmp_path / "late")
    kernel(first)(np.ones(2, np.float32))
    (tmp_path / "late").replace(index)

    loaded = kernel(first)
    assert loaded(np.arange(1, 3)) == 1
    assert len(loaded.stats.cache_hits) == 1
