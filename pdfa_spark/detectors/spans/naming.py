"""From the sums of a run to the `slow_services` of its summary."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.slow_services import SlowService, WorstTraces
from pdfa_spark.detectors.spans.judged import Judged
from pdfa_spark.detectors.spans.silent import with_silent_callees
from pdfa_spark.detectors.spans.sites import Sites
from pdfa_spark.detectors.spans.sums import OWN_TIME, SLOW, Origin, Origins, SpanSums
from pdfa_spark.detectors.spans.suspects import Suspect, beyond_usual, slow_suspects, wrong_suspects
from pdfa_spark.detectors.spans.tuning import TUNING
from pdfa_spark.detectors.spans.usual import UsualSpans
from pdfa_spark.traces.batch import Batch
from pdfa_spark.traces.wait_bins import MICROSECONDS


@dataclass(frozen=True, eq=False)
class ServiceTally:
    """The sums of a run beside the usual ones, with examples. It adds up over batches."""

    sites: Sites
    usual: SpanSums
    run: SpanSums
    slowest: WorstTraces  # by site
    gone_wrong: WorstTraces  # by origin

    @staticmethod
    def of(
        model: UsualSpans,
        usual: SpanSums,
        batch: Batch,
        judged: Judged,
        is_counted: Array,
        flagged: tuple[Array, Array] | None,
    ) -> "ServiceTally":
        """An audit gives the spans that it `flagged`, with their bits, in place of the rare ones."""
        trees, origins = judged.trees, Origins.of(model, batch, judged)
        slow, bits = flagged or model.slow_spans(trees)
        run = SpanSums.of(model, batch, judged, is_counted, (slow, bits), origins)
        slow = slow[is_counted[slow] & (bits > TUNING.levels[0])]
        excess = trees.own_times[slow] - model.medians[trees.sites[slow]]
        numbers = {origin: number for number, origin in enumerate(run.origins)}
        groups = np.array([numbers[origin] for origin in origins.keys(trees)])
        owners = trees.owners[origins.spans]
        return ServiceTally(
            Sites(model.sites.table),
            usual,
            run,
            WorstTraces.of(batch, trees.owners[slow], trees.sites[slow], excess),
            WorstTraces.of(batch, owners, groups, trees.own_times[origins.spans], list(numbers)),
        )

    def __add__(self, other: "ServiceTally") -> "ServiceTally":
        return replace(
            self,
            run=self.run + other.run,
            slowest=self.slowest + other.slowest,
            gone_wrong=self.gone_wrong + other.gone_wrong,
        )

    def facts(self) -> dict[str, list[SlowService]]:
        """For the summary."""
        sites, run = with_silent_callees(self.sites, self.run, self.usual)
        return {"slow_services": replace(self, sites=sites, run=run)._suspects()[: TUNING.most_suspects]}

    def _suspects(self) -> list[SlowService]:
        """A service is listed once, by the candidate that explains most."""
        origins = sorted(self.run.origins.keys() | self.usual.origins.keys())
        slow = slow_suspects(self.sites, self.run, self.usual)
        found = [(each, None) for each in slow] + [
            (each, [origins[place] for place in each.places])
            for each in wrong_suspects(self.sites, self.run, self.usual, origins)
        ]
        found.sort(key=lambda pair: -pair[0].score)
        listed: dict[int, SlowService] = {}
        for suspect, own_origins in found:
            least = 0.0 if suspect.is_clear else TUNING.listed_share * found[0][0].score
            if suspect.service in listed:
                listed[suspect.service].is_clear |= suspect.is_clear
                listed[suspect.service].is_severe |= suspect.is_severe
            elif suspect.score >= least:
                places = [place for each in slow if each.service == suspect.service for place in each.places]
                entry = listed[suspect.service] = self._as_slow(suspect, np.array(places, np.int64))
                entry.update(self._as_wrong(own_origins) if own_origins else {})
        return list(listed.values())

    def seconds_lost(self) -> dict[tuple[str, str | None], float]:
        """The time beyond the usual, if any, by service and callee. Own work has no callee."""
        sites, names, lost = self.sites, self.sites.service_names.to_pylist(), Counter[Any]()
        for site, time in enumerate(self._lost):
            callee = names[sites.callees[site]] if sites.is_link[site] else None
            lost[names[sites.services[site]], callee] += round(time)
        return {place: time / MICROSECONDS for place, time in (+lost).items()}

    @cached_property
    def _lost(self) -> Array:
        """The microseconds beyond the usual at each site."""
        return beyond_usual(self.run.of_sites, self.sites.with_pools(self.usual.of_sites), OWN_TIME)

    def _as_slow(self, suspect: Suspect, places: Array) -> SlowService:
        """Describe a service by the time that was lost at these sites."""
        sites, names = self.sites, self.sites.service_names.to_pylist()
        lost = self._lost
        places = places[np.argsort(-lost[places], kind="stable")]
        places = places[lost[places] > 0]
        is_link = sites.is_link[places] | (sites.services[places] != suspect.service)
        links = Counter[tuple[str, str]]()
        for site in places[is_link]:
            caller = sites.services[site]
            callee = sites.callees[site] if caller == suspect.service else suspect.service
            links[names[caller], names[callee]] += round(lost[site])
        own_time, link_time = round(lost[places[~is_link]].sum()), links.total()
        return SlowService(
            service=names[suspect.service],
            seconds=(own_time + link_time) / MICROSECONDS,
            examples=self.slowest.ids(places.tolist()),
            is_clear=suspect.is_clear,
            is_severe=suspect.is_severe,
            fault="link" if link_time > own_time else "own work",
            own_seconds=own_time / MICROSECONDS,
            link_seconds=link_time / MICROSECONDS,
            links=[
                {"caller": caller, "callee": callee, "seconds": time / MICROSECONDS}
                for (caller, callee), time in links.most_common(TUNING.most_suspects)
            ],
            event=sites.events[places[0]].as_py() if len(places) else None,
            spans=int(self.run.of_sites[places, SLOW].sum()),
        )

    def _as_wrong(self, origins: list[Origin]) -> dict[str, Any]:
        """Describe a service by the traces that went wrong at these origins."""
        counts = Counter({origin: self.run.origins[origin] for origin in origins})
        failed = sum(count for origin, count in counts.items() if origin.has_failed)
        return {
            "examples": self.gone_wrong.ids(origins),
            "fault": "errors" if failed > counts.total() / 2 else "calls",
            "event": self.sites.events[counts.most_common(1)[0][0].site].as_py(),
            "spans": counts.total(),
        }
