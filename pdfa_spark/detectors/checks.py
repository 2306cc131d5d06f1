"""What an audit asks of its checks, and how dirty a log is, which sets their limits."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.detectors.detector import Blame, Evidence, Traces
from pdfa_spark.detectors.tuning import TUNING
from pdfa_spark.model.record import Model

NO_EVIDENCE = -50.0  # stands for minus infinity, so that every deviation is a number


class Dirt(NamedTuple):
    """How many evident slips a log has: those that count as slips however clean the rest of it is."""

    of_cases: float = 0.0
    of_steps: float = 0.0

    @property
    def least_odds(self) -> float:
        """The odds above which a case is a slip."""
        return min(TUNING.odds_if_clean, TUNING.odds_times_share / max(self.of_cases, 1e-9))

    @property
    def rare_share(self) -> float:
        """A step that is taken less often than this may be a slip, whatever `usual_share` says."""
        return TUNING.slip_multiple * self.of_steps

    @property
    def odd_nats(self) -> float:
        """The surprise that no step near a repair may have."""
        return -math.log(max(TUNING.usual_share, self.rare_share))


def rare_below(visits: Array, dirt: Dirt) -> Array:
    """The share under which a choice counts as rare, in a place that was visited `visits` times."""
    surely_below = TUNING.usual_share - TUNING.standard_errors * np.sqrt(
        TUNING.usual_share / np.maximum(visits, 1)
    )
    return np.asarray(np.maximum(surely_below, max(TUNING.usual_share / 2, dirt.rare_share)))


class Check(Protocol):
    """A detector's counterpart for a log that is judged by its own model: it has a stated limit."""

    @property
    def name(self) -> str:
        """That of the detector."""

    @property
    def needs_history(self) -> bool:
        """Whether it can judge a case only if the model knows the steps before."""

    @classmethod
    def of(cls, model: Model, dirt: Dirt, longest: float) -> "Check | None":
        """None if the model lacks what it needs. An ordinary case has at most `longest` events."""

    def examine(self, traces: Traces) -> Evidence:
        """The evidence is the bits by which a trace passes the limit."""

    def blame(self, traces: Traces) -> Blame: ...
