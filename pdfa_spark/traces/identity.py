"""Hashes by which a log, or some of its events, is recognised when it comes again in any form."""

from typing import NamedTuple

import numpy as np

from pdfa_spark.core.compiled import Array, kernel
from pdfa_spark.core.hashing import hash_texts, mix, mixed
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.cases import Cases, in_real_time, times_of
from pdfa_spark.traces.distinct import content_digest, trace_hashes


class Digests(NamedTuple):
    """Sums of hashes of a log's traces. They do not depend on the order, and those of its parts add up."""

    traces: int = 0
    cases: int | None = 0  # of the traces with their ids and times; None if the log has neither

    @staticmethod
    def of(cases: Cases) -> "Digests":
        batch = in_real_time(cases.batch)
        hashes = trace_hashes(batch)
        of_times = 0 if batch.times is None else int(batch.times.view(np.uint64).sum())
        of_cases = content_digest(mixed(hashes, 2) + cases.id_hashes, batch.weights) + of_times
        return Digests(content_digest(hashes, batch.weights), of_cases % 2**64)

    def __add__(self, other: "Digests") -> "Digests":  # type: ignore[override]
        cases = None if self.cases is None or other.cases is None else (self.cases + other.cases) % 2**64
        return Digests((self.traces + other.traces) % 2**64, cases)

    def match(self, other: "Digests") -> bool:
        """Whether the logs are equal, as far as both digests can tell."""
        return self.traces == other.traces and (
            self.cases == other.cases or None in (self.cases, other.cases)
        )


@kernel
def _hash_events(ids: Array, names: Array, codes: Array, offsets: Array, times: Array, hashes: Array) -> None:
    for case in range(len(ids)):
        of_case = mix(ids[case])
        for at in range(offsets[case], offsets[case + 1]):
            hashes[at] = mix(mix(of_case + names[codes[at]]) + np.uint64(times[at]))


def event_hashes(batch: Batch, id_hashes: Array | None = None) -> Array:
    """Hash each event's case, name and time. `id_hashes` stand in for the batch's own case ids."""
    ids = Cases.of(batch).id_hashes if id_hashes is None else id_hashes
    hashes, times = np.empty(len(batch.codes), np.uint64), times_of(in_real_time(batch))
    _hash_events(ids, hash_texts(batch.names), batch.codes, batch.offsets, times, hashes)
    return hashes
