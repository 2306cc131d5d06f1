"""A search of the shapes of texts gives what a search of each text does."""

import random
import re

import pyarrow as pa
import pytest

from pdfa_spark.inputs.columns.names import Field
from pdfa_spark.inputs.columns.shapes import Shapes, tells_digits_apart
from tests.inputs.helpers import read, save

ALIKE = [r"id-?\d+", r"id(\d{1,2})\b", r"^\w+", r"é([0-9]+)?", r"(?:a|id)(\d*) ", r"[^\s0-9]\d"]
APART = [r"id1\d*", r"id([0-4]+)", r"\x31+", r"id[^7 ]+"]


def texts_of(seed):
    generator = random.Random(seed)
    forms = [
        " ".join(generator.choices(["id#", "id-##", "é#", "é", "a##", "id###"], k=n % 4)) for n in range(20)
    ]
    return [re.sub("#", lambda _: generator.choice("0137"), generator.choice(forms)) for _ in range(300)]


def values(pattern, text):
    return [found[found.re.groups] or "" for found in re.finditer(pattern, text, re.ASCII)]


@pytest.mark.parametrize("pattern", ALIKE + APART)
def test_first_matches_and_counts_are_those_of_each_text(pattern):
    texts = texts_of(1)
    column = pa.array(["passed over", *texts, None])[1:]
    right = [values(pattern, text) for text in texts] + [[]]
    assert Field("a", pattern).of(pa.table({"a": column})).to_pylist() == [[*each, None][0] for each in right]
    assert Shapes(column, pattern).count(pattern).tolist() == list(map(len, right))
    assert tells_digits_apart(pattern) == (pattern in APART)


@pytest.mark.parametrize("pattern", ALIKE[:2] + APART[:2])
def test_each_line_belongs_to_every_case_that_it_names(pattern, tmp_path):
    lines, right = [f"{'xyz'[at % 3]} {text}" for at, text in enumerate(texts_of(2))], {}
    for line in lines:
        for case in dict.fromkeys(values(pattern, line)):
            right.setdefault(case, []).append(line[0])
    found = read(save(tmp_path / "a.log", "\n".join(lines) + "\n"), case=pattern, event="^(.)", header="none")
    assert list(found.items()) == list(right.items())


@pytest.mark.parametrize(
    "pattern", [r"\x{31}", r"\[0-9]", r"a{,3}", r"[+-0-9]", r"[{3}]", r"\Qa{3}\E", r"\061"]
)
def test_a_digit_in_disguise_is_a_digit(pattern):
    assert tells_digits_apart(pattern)
