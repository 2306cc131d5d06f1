"""Find the service behind calls that got no answer, as when it is down and sends no spans.

A call is known by its callee's span. Without that, one `HTTP GET` is like another, and only the counts of the
whole run tell whose answers are missing.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pdfa_spark.detectors.spans.sites import NONE, Sites
from pdfa_spark.detectors.spans.sums import CLOSED, SpanSums
from pdfa_spark.detectors.spans.suspects import evidence_of_rise
from pdfa_spark.detectors.spans.tuning import TUNING


def with_silent_callees(sites: Sites, run: SpanSums, usual: SpanSums) -> tuple[Sites, SpanSums]:
    """Where more calls of an operation than usual have no callee, make them a link to the one that is missed.

    Of several that are missed it is the first to be called, since a failure also stops the calls after it.
    The sums of the `run` then count those calls as visits to it.
    """
    now, before = (
        (sums.of_sites[:, [CLOSED]], sites.with_pools(sums.of_sites[:, [CLOSED]])[sites.pools])
        for sums in (run, usual)
    )
    has_grown = (evidence_of_rise(*now, *before) > TUNING.some_evidence) & (sites.callees == NONE)
    is_missed = (evidence_of_rise(*before, *now) > TUNING.some_evidence) & sites.is_link
    rows, visits = sites.table.to_pylist(), run.visits.copy()
    for site in np.flatnonzero(has_grown):
        if len(missed := np.flatnonzero(is_missed & (sites.pools == sites.pools[site]))):
            first = min(missed, key=lambda each: rows[each]["mean_place"])
            rows[site] |= {column: rows[first][column] for column in ("callee", "is_link", "called")}
            visits[sites.callees[first]] += run.of_sites[site, CLOSED]
    return Sites(pa.Table.from_pylist(rows, sites.table.schema)), replace(run, visits=visits)
