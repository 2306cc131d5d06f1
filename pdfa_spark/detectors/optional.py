"""Detectors that cost time and power on most logs, so that a model gets one only where it pays."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from pdfa_spark.detectors.detector import Detector
from pdfa_spark.learning.sample import Sample
from pdfa_spark.model.automaton import Automaton


class OptionalDetector(Detector):
    @classmethod
    @abstractmethod
    def choose(cls, sample: Sample, automaton: Automaton) -> Mapping[str, Any]:
        """Whether it `pays`, and the figures behind that. The summary shows them as `NAME_choice`."""
