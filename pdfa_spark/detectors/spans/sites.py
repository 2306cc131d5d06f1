"""Sites: the groups of spans whose own times are alike.

A site is an operation of a service and, if the span's one child is in another service, that callee. So one
`HTTP GET` has a site for each service that it calls. An operation with several sites has a further, pooled
one, for spans that fit none of them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.arrow import TEXT, mask, whole
from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.hashing import arc_keys, hash_texts, mixed, numbered, split_keys
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.spans import CLIENT, REMOTE, SERVER, Spans, span_services

NONE = -1  # in place of a site, a service or a span


class Trees(NamedTuple):
    """The trees of a batch, with an entry for each span."""

    owners: Array  # its trace
    ups: Array  # as in `Spans`
    flags: Array
    own_times: Array
    children: Array  # how many it has
    sites: Array


def positions_in(known: Array | pa.Array, wanted: Array | pa.Array) -> Array:
    """The index in `known` of each of `wanted`, or `NONE`."""
    return np.array(pc.index_in(wanted, value_set=pa.array(known)).fill_null(NONE), np.int32)


@dataclass(frozen=True, eq=False)
class Sites:
    """The sites of a model. `table` has a row for each, with these columns.

    - `event`, and `callee`, which is null unless the site's spans call one other service;
    - `is_link`: whether its spans only carry that call. One that also serves a request does work of its own;
    - `called`: all the other services in which its spans have children;
    - `pool`: the pooled site of its operation, or itself if there is none;
    - `most_children` that a span of its operation had, and `mean_children`;
    - `mean_place`: how many spans after their parent its own come.
    """

    table: pa.Table

    @staticmethod
    def of(batch: Batch) -> "Sites":
        """Find the commonest sites in a sample of traces."""
        spans = spans_of(batch)
        children = _count_children(spans)
        is_call = _is_call(spans, children)
        _, groups = numbered(_keys_of(batch, is_call))
        counts, examples = np.bincount(groups), np.zeros(groups.max() + 1, np.int64)
        examples[groups] = np.arange(len(groups))
        serves = (spans.flags & (SERVER | REMOTE) > 0) | (spans.ups == 0) & (spans.flags & CLIENT == 0)
        is_link = is_call[examples] & (np.bincount(groups, serves) < counts / 2)
        most_children = np.zeros(len(batch.names), np.int32)
        np.maximum.at(most_children, batch.codes, children)

        kept = np.argsort(-counts, kind="stable")[: TUNING.most_sites]
        examples, codes = examples[kept], batch.codes[examples[kept]]
        distinct, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
        pooled = codes[np.sort(firsts[sizes > 1])]
        pools = np.zeros(len(batch.names), np.int32)
        pools[distinct], pools[pooled] = firsts, len(kept) + np.arange(len(pooled))
        codes, padding = np.append(codes, pooled), (0, len(pooled))
        callees = np.pad(batch.codes[examples + is_call[examples]], padding)
        has_callee = np.pad(is_call[examples], padding)
        columns = {
            "event": batch.names.take(codes),
            "callee": span_services(batch.names).take(pa.array(callees, mask=~has_callee)),
            "is_link": np.pad(is_link[kept], padding),
            "called": _called_by(batch, positions_in(kept, groups), len(codes)),
            "mean_place": np.pad((np.bincount(groups, spans.ups) / counts)[kept], padding),
            "pool": pools[codes],
            "most_children": most_children[codes],
            "mean_children": np.bincount(batch.codes, children)[codes] / np.bincount(batch.codes)[codes],
        }
        return Sites(pa.table(columns))

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def events(self) -> pa.Array:
        return whole(self.table["event"]).cast(TEXT)

    @cached_property
    def pools(self) -> Array:
        return np.array(self.table["pool"], np.int32)

    @cached_property
    def is_link(self) -> Array:
        return mask(self.table["is_link"])

    @cached_property
    def service_names(self) -> pa.Array:
        """All services, sorted. `services` and `callees` index these."""
        names = pa.concat_arrays([span_services(self.events), self._callee_names]).drop_null().unique()
        return names.sort()

    @cached_property
    def services(self) -> Array:
        return self.services_of(self.events)

    @cached_property
    def callees(self) -> Array:
        return positions_in(self.service_names, self._callee_names)

    @cached_property
    def calls(self) -> tuple[Array, Array]:
        """Each pair of a site and a service that it calls, as two arrays."""
        called = whole(self.table["called"])
        callees = positions_in(self.service_names, called.flatten().cast(TEXT))
        return np.asarray(called.value_parent_indices())[callees != NONE], callees[callees != NONE]

    @cached_property
    def suspects(self) -> Array:
        """The service that is blamed if one site is all the evidence: a link's callee, or else its own."""
        return np.where(self.is_link, self.callees, self.services)

    def services_of(self, events: pa.Array) -> Array:
        return positions_in(self.service_names, span_services(events))

    def trees_of(self, batch: Batch) -> Trees:
        """Find the site of each span. One of an unknown operation has none."""
        spans = spans_of(batch)
        assert spans.ups is not None and spans.own_times is not None, "the trees have not been built"
        children = _count_children(spans)
        sites = positions_in(self._keys, _keys_of(batch, _is_call(spans, children)))
        pools = np.append(self.pools, NONE)[positions_in(self.events, batch.names)]
        unmatched = np.flatnonzero(sites == NONE)
        sites[unmatched] = pools[batch.codes[unmatched]]
        owners = np.repeat(np.arange(len(batch), dtype=np.int32), batch.lengths)
        return Trees(owners, spans.ups, spans.flags, spans.own_times, children, sites)

    def are_full(self, trees: Trees) -> Array:
        """Whether each span has as many children as its operation ever had, so that none can be missing."""
        return np.asarray(trees.children >= np.append(self.table["most_children"], 0)[trees.sites])

    def with_pools(self, amounts: Array) -> Array:
        """Add the `amounts` of the sites, which have a row each, to those of their pools."""
        members = np.flatnonzero(self.pools != np.arange(len(self)))
        totals = amounts.copy()
        np.add.at(totals, self.pools[members], amounts[members])
        return totals

    @cached_property
    def _callee_names(self) -> pa.Array:
        return whole(self.table["callee"]).cast(TEXT)

    @cached_property
    def _keys(self) -> Array:
        """A pooled site has the key of a span that calls no one. An earlier site with that key wins."""
        of_callees = mixed(hash_texts(self._callee_names.fill_null("")), 1)
        return np.asarray(hash_texts(self.events) + of_callees * (self.callees != NONE))


def spans_of(batch: Batch) -> Spans:
    assert batch.spans is not None, "the batch has no spans"
    return batch.spans


def _keys_of(batch: Batch, is_call: Array) -> Array:
    """Hash each span's event together with its callee."""
    keys, calls = hash_texts(batch.names)[batch.codes], np.flatnonzero(is_call)
    keys[calls] += mixed(hash_texts(span_services(batch.names)), 1)[batch.codes[calls + 1]]
    return np.asarray(keys)


def _called_by(batch: Batch, sites: Array, size: int) -> pa.Array:
    """For each of `size` sites, list the other services in which its spans have children."""
    spans, services = spans_of(batch), span_services(batch.names)
    assert spans.ups is not None, "the trees have not been built"
    names, remote = services.unique().sort(), np.flatnonzero(spans.flags & REMOTE)
    callers, callees = sites[remote - spans.ups[remote]], positions_in(names, services)[batch.codes[remote]]
    callers, callees = split_keys(numbered(arc_keys(callers, callees)[callers != NONE])[0])
    return pa.LargeListArray.from_arrays(np.searchsorted(callers, np.arange(size + 1)), names.take(callees))


def _is_call(spans: Spans, children: Array) -> Array:
    """Whether each span has one child, and that in another service. A first child follows its parent."""
    is_call = children == 1
    is_call[:-1] &= spans.flags[1:] & REMOTE > 0
    return np.asarray(is_call)


def _count_children(spans: Spans) -> Array:
    children = np.zeros(len(spans.flags), np.int32)
    assert spans.ups is not None, "the trees have not been built"
    _add_children(spans.ups, children)
    return children


@kernel
def _add_children(ups: Array, children: Array) -> None:
    for span in range(len(ups)):
        children[span - ups[span]] += ups[span] > 0
