"""The edges of a log that is to be judged by a model, or learned from, and what to tell the user of them."""

from dataclasses import replace

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.censoring.survey import Survey, sample_cases, survey
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.progress import logger, phase
from pdfa_spark.engines.dataset import Dataset
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.record import Model
from pdfa_spark.model.waits import Waits
from pdfa_spark.traces.cases import Cases

LONGER_TIME = (
    "Take a time that is several times as long as a case or, if every case is whole, give --complete."
)


def survey_log(log: Log, cases: Dataset[Cases], model: Model | None) -> Survey | None:
    """One pass over a log's cases, by a model's waits if it has any. None if they are known to be whole."""
    if log.is_complete:
        return None
    with phase("Reading"):
        sample = sample_cases(cases)
    waits = model.part(Waits) if model else None
    process = ModelledProcess(model.automaton, waits, log.gap) if model and waits else None
    return None if sample is None else survey(sample, process, log.now)


def edges_to_judge(log: Log, model: Model, starts_only: bool = False) -> tuple[Log, Edges | None]:
    """The log, kept on its engine if it had to be surveyed, and its edges. None if every case is whole.

    A caller who takes every case as open, and so needs `starts_only`, is spared the warnings.
    """
    if log.is_complete or starts_only and model.part(Waits) is None:
        return log, None
    log = replace(log, traces=log.traces.keep())
    found = survey_log(log, log.traces.map(Cases.of), model)
    if found is None:
        return log, None
    if model.part(Waits) is None:
        if found.is_cut or found.is_too_short:
            logger.warning(
                "The input looks cut, with cases that began before it or are still open. This model has no "
                "waits, so it takes them for whole cases. Learn it again from a log with times."
            )
        return log, None
    if not starts_only and any(edge.evidence > TUNING.suspicious for edge in found.whole_edges):
        logger.warning(
            "Some cases may be cut by the edges of the input, but too few to be sure, so they are judged as "
            "whole. If they may still be open, give --now or --state. If not, give --complete."
        )
    return log, found.edges if found.is_cut else None


def warn_if_little_used(used: int, read: int, reason: str, advice: str) -> None:
    """Say so if a command uses many fewer cases than it read. `reason` says what the others are."""
    if used < TUNING.little_used * read:
        logger.warning(f"Only {used:,} of the {read:,} cases can be used: {reason}. {advice}")
