"""Two logs, compared directly by a similarity test."""

from dataclasses import replace
from operator import add
from typing import Any

import numpy as np

from pdfa_spark.core.progress import phase
from pdfa_spark.core.results import Result
from pdfa_spark.inputs.keywords import (
    InputOptions,
    Unpack,
    given_options,
    warn_of_attributes,
)
from pdfa_spark.inputs.read import open_log
from pdfa_spark.questions.public import public
from pdfa_spark.theory.multisets import Multisets
from pdfa_spark.theory.nodes import summarised
from pdfa_spark.theory.parameters import share
from pdfa_spark.theory.prefixes import Pair, parent_places
from pdfa_spark.theory.similarity import SimilarityTest, Sketch, named_test
from pdfa_spark.theory.suffixes import Multiset, graph_of
from pdfa_spark.theory.table import DELTA
from pdfa_spark.traces.alphabet import END, FIRST_EVENT, Alphabet


class Witness(Result):
    """The prefix on which two logs differ most."""

    events: list[str]
    whole: bool  # whether it is a whole trace, with its end
    first: float  # its share of the first log's traces
    second: float


class Similarity(Result):
    """What `compare` gives. Distances are prefix-L∞."""

    verdict: str  # distinct, equal (nearer than `mu`) or unknown
    low: float  # the distance between the two sources lies from here
    high: float  # to here, with probability 1 - `delta`
    distance: float  # between the two samples
    witness: Witness | None
    traces: list[int]  # of each log
    test: str
    mu: float
    delta: float


@public
def compare(
    first: Any,
    second: Any,
    *,
    test: str = "bootstrap",
    mu: float | None = None,
    delta: float = DELTA,
    outliers: float = 0.0,
    **options: Unpack[InputOptions],
) -> Similarity:
    """Test whether the logs `first` and `second` come from one source. For what changed, use `Pdfa.diff`.

    Args:
        test: "paper", "uniform", "bootstrap" or "sketch".
        mu: The smallest prefix-L∞ distance that matters. By default 0.1.
        delta: The highest chance of a wrong verdict.
        outliers: Ignore a difference that this share of each log's traces could cause.
    """
    options = given_options(**options)
    warn_of_attributes(options)
    chosen, outliers = named_test(test, delta, mu), share("--outliers", outliers, zero=True)
    with open_log(first, **options) as one, open_log(second, one.reading, **options) as other:
        if one.is_empty or other.is_empty:
            sizes = [
                int(log.traces.map(lambda batch: batch.weights.sum()).fold(add) or 0) for log in (one, other)
            ]
            return Similarity(
                verdict="unknown",
                low=0.0,
                high=1.0,
                distance=0.0,
                witness=None,
                traces=sizes,
                test=test,
                mu=chosen.mu,
                delta=delta,
            )
        logs = Multisets.of(one), Multisets.of(other)
        alphabet = Alphabet().extended(event for log in logs for event in log.alphabet.events)
        with phase("Comparing"):
            pair = paired(replace(logs[0], alphabet=alphabet), replace(logs[1], alphabet=alphabet), chosen)
    return Similarity(
        chosen.interval(pair, outliers)._asdict(),
        distance=float(np.abs(pair.shares[0] - pair.shares[1]).max(initial=0)),
        witness=_witness(pair, alphabet),
        traces=pair.strings.tolist(),
        test=test,
        mu=chosen.mu,
        delta=delta,
    )


def paired(first: Multisets, second: Multisets, test: SimilarityTest) -> Pair:
    """Count the prefixes of two logs, which share an alphabet, in the form that `test` reads."""
    whole = Multiset(graph_of(first.alphabet, {}))
    pair = Pair.listed(*(summarised(log, whole, test).prefixes for log in (first, second)), whole=test.whole)
    if isinstance(test, Sketch):
        return pair
    return pair.settled(pair.rows, *(log.recount([whole], pair.rows)[0] for log in (first, second)))


def _witness(pair: Pair, alphabet: Alphabet) -> Witness | None:
    """Find the prefix whose shares differ most. Of a run of equal differences, take the shortest."""
    gaps = np.abs(pair.shares[0] - pair.shares[1])
    if not gaps.any():
        return None
    row = int(np.argmax(np.where(gaps > np.append(gaps, 0)[parent_places(pair.rows)], gaps, 0)))
    symbols = pair.spelled(row)
    return Witness(
        events=[alphabet.events[symbol - FIRST_EVENT] for symbol in symbols if symbol != END],
        whole=symbols[-1] == END,
        first=float(pair.shares[0, row]),
        second=float(pair.shares[1, row]),
    )
