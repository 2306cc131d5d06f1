"""Cases counted by their cause or by their new event, with examples."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdfa_spark.core.compiled import Array
from pdfa_spark.scoring.tuning import TUNING


@dataclass(frozen=True)
class CaseCounts:
    """For each text, how many cases have it, and their first few ids as text sorts. They add up."""

    cases: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)

    @staticmethod
    def of(texts: pa.Array, owners: Array, ids: pa.Array) -> "CaseCounts":
        """Count `texts` by the traces that are their `owners`, each trace once. `ids` name all the traces."""
        if not len(owners):
            return CaseCounts()
        coded = pc.dictionary_encode(texts)
        codes, owners = np.divmod(
            np.unique(np.asarray(coded.indices, np.int64) * len(ids) + owners), len(ids)
        )
        order = pc.sort_indices(
            pa.table({"code": codes, "id": ids.take(owners)}), [("code", "ascending"), ("id", "ascending")]
        )
        sorted_ids = ids.take(owners[np.asarray(order)])
        found, starts, sizes = np.unique(codes, return_index=True, return_counts=True)
        counts = CaseCounts()
        for row in np.argsort(-sizes, kind="stable")[: TUNING.counted_causes]:
            text = coded.dictionary[found[row]].as_py()
            counts.cases[text] = int(sizes[row])
            counts.examples[text] = sorted_ids.slice(
                starts[row], min(sizes[row], TUNING.examples)
            ).to_pylist()
        return counts

    def __add__(self, other: "CaseCounts") -> "CaseCounts":
        cases = self.cases + other.cases
        if len(cases) > TUNING.counted_causes:
            cases = Counter(dict(cases.most_common(TUNING.counted_causes)))
        examples = {
            text: sorted(self.examples.get(text, []) + other.examples.get(text, []))[: TUNING.examples]
            for text in cases
        }
        return CaseCounts(cases, examples)

    def ranked(self) -> list[str]:
        """The texts, those with the most cases first."""
        return sorted(self.cases, key=lambda text: (-self.cases[text], text))
