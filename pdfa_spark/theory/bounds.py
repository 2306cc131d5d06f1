"""The paper's sample sizes, from parameters that are given or estimated."""

from typing import Any

import numpy as np

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.results import Result
from pdfa_spark.inputs.keywords import (
    InputOptions,
    Unpack,
    given_options,
    warn_of_attributes,
    warn_of_input_options,
)
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.automaton import SAFE
from pdfa_spark.model.record import Model
from pdfa_spark.questions.public import public
from pdfa_spark.theory.families import reber
from pdfa_spark.theory.measures import largest_expected_length, prefix_distinguishability
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.table import DELTA, EPSILON, Table


class Bounds(Result):
    """What `bounds` gives: the parameters, and the quantities of the paper's Table 1."""

    states: int  # n
    symbols: int  # |Σ|
    length: float  # L
    mu: float
    epsilon: float
    delta: float
    epsilon_0: float  # twice the least share of an important candidate
    epsilon_1: float  # the error on transition probabilities
    epsilon_2: float  # the probability of frequent states
    epsilon_5: float  # the probability of frequent transitions
    delta_0: float  # the error probability of Test_Distinct
    n_0: float  # traces for a correct subgraph
    n_1: float  # traces for finding frequent states
    n_2: float  # traces for finding frequent transitions
    n_3: float  # traces for good multisets
    sample_size: float  # the traces above which Theorem 25 holds
    test_size: int  # the traces in each of two states at which Lemma 20 tells them apart
    sources: dict[str, str]  # where each of the first four came from


_OF_TABLE = [name for name in Bounds.__annotations__ if name != "sources"]
_FROM_MODEL = {
    "states": lambda automaton: int(np.sum(automaton.kinds == SAFE)),
    "symbols": lambda automaton: len(automaton.alphabet.events),
    "length": largest_expected_length,
    "mu": prefix_distinguishability,
}


@public
def bounds(
    model: Model | None = None,
    data: Any = None,
    *,
    max_states: int | None = None,
    states: int | None = None,
    symbols: int | None = None,
    length: float | None = None,
    mu: float | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    **options: Unpack[InputOptions],
) -> Bounds:
    """Work out the paper's sample sizes: Table 1 and Theorem 25.

    Args:
        model: A model, from which the parameters that are still missing are estimated.
        data: A log, from which `symbols` and `length` are estimated if they are not given.
        max_states: n, an upper bound on the number of states, as in `learn`.
        states: Another name for `max_states`.
        symbols: The size of the alphabet.
        length: L, the largest expected length of a trace from any state.
        mu: The prefix-distinguishability: the smallest prefix distance between two states.
        epsilon: The accuracy, in bits of KL divergence. By default 0.1.
        delta: The chance of failure. By default 0.05.
    """
    options = given_options(**options)
    if states is not None and max_states is not None:
        raise InputError("Give max_states or states, not both: they are two names for one option.")
    given = {
        "states": states if max_states is None else max_states,
        "symbols": symbols,
        "length": length,
        "mu": mu,
    }
    known: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    sources = dict.fromkeys(known, "given")
    origin = "from the model"
    corpus = None
    if data is None:
        warn_of_input_options(options)
    else:
        warn_of_attributes(options)
        with open_log(data, model.reading.without_attributes() if model else None, **options) as log:
            corpus = None if log.is_empty else Multisets.of(log)
    if corpus is not None:
        seen = {"symbols": len(corpus.alphabet.events), "length": corpus.events / corpus.strings}
        known, sources = seen | known, dict.fromkeys(seen, "from the sample") | sources
    elif model is None and not known:
        model, origin = Model(reber()), "of the Reber grammar, as an example"
    if missing := [name for name in given if name not in known]:
        if model is None:
            flags = ", ".join(f"--{name}" for name in missing)
            raise InputError(f"The bounds also need {flags}. Give that, or a --model to estimate it from.")
        known |= {name: _FROM_MODEL[name](model.automaton) for name in missing}
        sources |= dict.fromkeys(missing, origin)
    if "mu" in missing and known["mu"] == 0:
        raise InputError("Two states of the model have the same distribution, so it gives no μ. Give --mu.")
    table = Table(
        **known, epsilon=EPSILON if epsilon is None else epsilon, delta=DELTA if delta is None else delta
    )
    try:
        return Bounds({name: getattr(table, name) for name in _OF_TABLE}, sources=sources)
    except (OverflowError, ZeroDivisionError):
        raise InputError("These bounds are too large to work out. Give less extreme parameters.") from None
