"""The paper's sample sizes, from parameters that are given or estimated."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.results import Result
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.automaton import SAFE
from pdfa_spark.model.record import Model
from pdfa_spark.theory.families import reber
from pdfa_spark.theory.measures import largest_expected_length, prefix_distinguishability
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.table import DELTA, EPSILON, Table

_QUANTITIES = (
    "epsilon_0", "epsilon_1", "epsilon_2", "epsilon_5", "delta_0",
    "n_0", "n_1", "n_2", "n_3", "sample_size", "test_size",
)  # fmt: skip

_FROM_MODEL = {
    "states": lambda automaton: int(np.sum(automaton.kinds == SAFE)),
    "symbols": lambda automaton: len(automaton.alphabet.events),
    "length": largest_expected_length,
    "mu": prefix_distinguishability,
}


def bounds(
    model: Model | None = None,
    data: Any = None,
    *,
    states: int | None = None,
    symbols: int | None = None,
    length: float | None = None,
    mu: float | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    **input_options: Any,
) -> Result:
    """Table 1 and Theorem 25. What is not given comes from the data, or else from the model."""
    given = {"states": states, "symbols": symbols, "length": length, "mu": mu}
    known: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    sources = dict.fromkeys(known, "given")
    origin = "from the model"
    corpus = None
    if data is not None:
        with open_log(data, model.reading.without_attributes() if model else None, **input_options) as log:
            corpus = None if log.is_empty else Multisets.of(log)
    if corpus is not None:
        seen = {"symbols": len(corpus.alphabet.events), "length": corpus.events / corpus.strings}
        known, sources = seen | known, dict.fromkeys(seen, "from the sample") | sources
    elif model is None and not known:
        model, origin = Model(reber()), "of the Reber grammar, as an example"
    if missing := [name for name in given if name not in known]:
        if model is None:
            options = ", ".join(f"--{name}" for name in missing)
            raise InputError(f"The bounds also need {options}. Give that, or a --model to estimate it from.")
        known |= {name: _FROM_MODEL[name](model.automaton) for name in missing}
        sources |= dict.fromkeys(missing, origin)
    if "mu" in missing and known["mu"] == 0:
        raise InputError("Two states of the model have the same distribution, so it gives no μ. Give --mu.")
    table = Table(
        **known, epsilon=EPSILON if epsilon is None else epsilon, delta=DELTA if delta is None else delta
    )
    try:
        return Result(asdict(table), **{name: getattr(table, name) for name in _QUANTITIES}, sources=sources)
    except (OverflowError, ZeroDivisionError):
        raise InputError("These bounds are too large to work out. Give less extreme parameters.") from None
