"""The edges of a log that a model is to judge."""

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.finding import survey_log
from pdfa_spark.censoring.profile import read_profiled, with_ids
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.progress import warn
from pdfa_spark.detectors.waits.histograms import Waits
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.record import Model


def places_edges(model: Model) -> bool:
    """Whether a model can tell which cases of an input are cut. That takes waits."""
    return model.part(Waits) is not None


def edges_to_judge(log: Log, model: Model, starts_only: bool = False) -> tuple[Log, Edges | None]:
    """The log, kept on its engine if it had to be surveyed, and its edges. None if every case is whole.

    A caller who takes every case as open, and so needs `starts_only`, is spared the warnings.
    """
    if log.is_complete or starts_only and not places_edges(model):
        return log, None
    log, _ = read_profiled(log, with_ids)
    found = survey_log(log, model, model.part(Waits))
    if found is None:
        return log, None
    if not places_edges(model):
        if found.is_cut or found.is_too_short:
            warn(
                "The input looks cut, with cases that began before it or are still open. This model has no "
                "waits, so it takes them for whole cases. Learn it again from a log with times."
            )
        return log, None
    if not starts_only and any(edge.evidence > TUNING.suspicious for edge in found.whole_edges):
        warn(
            "Some cases may be cut by the edges of the input, but too few to be sure, so they are judged as "
            "whole. If they may still be open, give --now or --state. If not, give --complete."
        )
    return log, found.edges if found.is_cut else None
