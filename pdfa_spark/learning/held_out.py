"""Automata learned without part of the data, beside that part."""

from typing import NamedTuple

from pdfa_spark.model.automaton import Automaton
from pdfa_spark.traces.batch import Batch


class Trial(NamedTuple):
    automaton: Automaton
    unseen: Batch  # weights count the copies that were held out
