"""What the fragments in a cut input show, although most of their cases cannot be followed from the start.

An edge hides steps and never adds one. So the share of an event's occurrences that another is seen to follow
is a lower bound on the true share, and a gain is real however the input was cut.
"""

import numpy as np

from pdfa_spark.learning.segments import Segments
from pdfa_spark.questions.comparing.g_test import Clusters, ShareTests, compare_shares
from pdfa_spark.traces.alphabet import END, Alphabet
from pdfa_spark.traces.batch import Batch, offsets_of


def compare_fragments(
    before: Segments, fragments: Batch, alphabet: Alphabet
) -> tuple[ShareTests, ShareTests]:
    """Tests of pairs of events, with evidence only for gains; and of events, only for new ones."""
    both = Batch.concat([before.batch, fragments])
    events, lengths = both.symbols(alphabet), both.lengths
    is_after = np.arange(len(both)) >= len(before)
    copies = np.array([~is_after, is_after], float) * both.weights
    overall = compare_shares(np.zeros_like(events), events, Clusters(both.offsets, copies))

    # A fragment's last event has no successor. That of an unfinished training trace is left out.
    following, is_known = np.roll(events, -1), np.ones(len(events), bool)
    following[both.offsets[1:][lengths > 0] - 1] = END
    is_unfinished = np.append(~before.ended, np.zeros(len(fragments), bool)) & (lengths > 0)
    is_known[both.offsets[1:][is_unfinished] - 1] = False
    clusters = Clusters(offsets_of(lengths - is_unfinished), copies)
    pairs = compare_shares(events[is_known], following[is_known], clusters)

    is_gain = (pairs.shares[1] > pairs.shares[0]) & (pairs.symbols != END)
    return (
        pairs._replace(evidence=np.where(is_gain, pairs.evidence, 0)),
        overall._replace(evidence=np.where(overall.hits[0] == 0, overall.evidence, 0)),
    )
