"""The default method's distinctness test, applied to two samples as if they were a candidate and a state."""

import numpy as np

from pdfa_spark.core.compiled import kernel
from pdfa_spark.learning.adact.evidence import Prior, Profile, fill_profile, is_distinct
from pdfa_spark.learning.adact.forest import Forest, child_of, find_edge
from pdfa_spark.learning.adact.forest_building import build_forest
from pdfa_spark.learning.graph import NO_COUNTS, Graph
from pdfa_spark.learning.segments import Segments
from pdfa_spark.learning.tuning import EvidenceTuning
from pdfa_spark.model.automaton import START
from pdfa_spark.traces.alphabet import FIRST_EVENT, Alphabet
from pdfa_spark.traces.batch import Batch, offsets_of


@kernel
def _test(forest: Forest, prior: Prior, profile: Profile, first: int, second: int, symbol: int) -> bool:
    size = fill_profile(forest, prior, profile, find_edge(forest, first, symbol))
    return is_distinct(forest, profile, size, child_of(forest, find_edge(forest, second, symbol)), 0.0)


def are_distinct(candidate: Batch, state: Batch) -> bool:
    """Whether the test tells two samples apart. Each must hold a trace."""
    both = Batch.concat([candidate, state])
    alphabet = Alphabet().extended(both.names.to_pylist())
    # Put one event before every trace, so that each sample becomes the trie below one edge.
    entered = Batch(
        both.names, np.insert(both.codes, both.offsets[:-1], 0), offsets_of(both.lengths + 1), both.weights
    )
    segments = Segments.whole(entered)
    segments.origins[len(candidate) :] = FIRST_EVENT
    forest = build_forest(Graph.initial(alphabet), NO_COUNTS, segments)
    symbol = int(alphabet.encode(both.names)[0])
    # The prior is counted on all of both samples.
    tuning = EvidenceTuning(prior_events=len(entered.codes) + len(entered))
    prior, profile = Prior.of(segments, alphabet, tuning), Profile.empty(alphabet, tuning)
    return _test(forest, prior, profile, START, FIRST_EVENT, symbol)
