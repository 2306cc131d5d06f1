"""Everything that a saved model holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pdfa_spark.model.acceptance import Acceptance
from pdfa_spark.model.automaton import CONTEXT, GROUND, SAFE, Automaton
from pdfa_spark.model.parts import P, Parts
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.alphabet import END


@dataclass(frozen=True, eq=False)
class Model:
    automaton: Automaton
    settings: dict[str, Any] = field(default_factory=dict)  # how it was learned, as `info` shows it
    summary: dict[str, Any] = field(default_factory=dict)  # its size and its run, as `info` shows them
    reading: Reading = Reading()
    parts: Parts = field(default_factory=Parts)  # detectors, calibration, and what an update needs

    @property
    def accepted(self) -> list[Acceptance]:
        """The causes of alarms that count toward no gate."""
        return [Acceptance(each) for each in self.summary.get("accepted", ())]

    def accepting(self, accepted: Sequence[Acceptance]) -> "Model":
        """A copy with these acceptances in place of its own."""
        summary = {key: value for key, value in self.summary.items() if key != "accepted"}
        return replace(self, summary=summary | ({"accepted": list(map(dict, accepted))} if accepted else {}))

    def part(self, kind: type[P]) -> P | None:
        """The model's part of this type, if it has one."""
        return self.parts.get(kind, self.automaton)


def sizes(automaton: Automaton) -> dict[str, int]:
    """Count the automaton's states of each kind, its transitions and its kinds of event."""
    travelled = (automaton.counts > 0) | (automaton.backoffs[automaton.sources] < 0) & (automaton.probs > 0)
    from_safe = automaton.kinds[automaton.sources] == SAFE
    return {
        "states": int(np.sum(automaton.kinds == SAFE)),
        "ground_states": int(np.sum(automaton.kinds == GROUND)),
        "context_states": int(np.sum(automaton.kinds == CONTEXT)),
        "transitions": int(np.sum(travelled & from_safe & (automaton.symbols != END))),
        "symbols": len(automaton.alphabet.events),
    }
