"""Which spans of a batch can be judged, and the odd ones among them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.spans.sites import Sites, Trees, spans_of
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import STRAY

TOO_SLOW, FAILURE, OTHER_CALLS = range(3)
_REASONS = pa.array(["too slow", "failed", "unusual calls"])


class OddSpans(NamedTuple):
    """The spans of a batch that look odd to one detector, in the batch's order."""

    events: Array  # the index of each in the batch's codes
    owners: Array  # its trace
    bits: Array  # the evidence
    kinds: Array  # such as `TOO_SLOW`

    def reasons(self) -> pa.Array:
        return _REASONS.take(self.kinds)

    def take(self, which: Array) -> "OddSpans":
        return OddSpans(*(column[which] for column in self))


class Judged(NamedTuple):
    """A span that lacks a child seems slow, and seems to have dropped a call.

    So while more spans may come, or where a missing parent shows that some were lost, only full ones count.
    """

    trees: Trees
    is_running: Array  # for each trace
    is_full: Array  # for each span, as in `Sites.are_full`
    is_sure: Array  # for each span, whether it is full or its trace is whole

    @staticmethod
    def of(sites: Sites, batch: Batch, is_running: Array) -> "Judged":
        trees = sites.trees_of(batch)
        is_whole = ~is_running & ~spans_of(batch).any_in(batch.offsets, STRAY)
        is_full = sites.are_full(trees)
        return Judged(trees, is_running, is_full, is_full | is_whole[trees.owners])

    @property
    def has_sure_calls(self) -> Array:
        """A call is known by its callee, so this takes a span and all its children to be sure."""
        has_sure_calls, unsure = self.is_sure.copy(), np.flatnonzero(~self.is_sure)
        has_sure_calls[unsure - self.trees.ups[unsure]] = False
        return has_sure_calls

    def newly_sure(self, is_new: Array | None) -> Array:
        """Mark the spans that became sure with the new ones, so that over all runs each counts once."""
        if is_new is None:
            return self.is_sure
        has_news, news = is_new.copy(), np.flatnonzero(is_new)
        has_news[news - self.trees.ups[news]] = True
        return np.asarray(self.is_sure & (has_news | ~self.is_full))
