"""The edges of a log that is to be judged by a model, or learned from, and what to tell the user of them."""

from pdfa_spark.censoring.modelled import KnownWaits, ModelledProcess
from pdfa_spark.censoring.profile import sample_cases
from pdfa_spark.censoring.survey import Survey, survey
from pdfa_spark.censoring.tuning import TUNING
from pdfa_spark.core.progress import warn
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.record import Model

LONGER_TIME = "Use a period several times as long as a case or, if every case is whole, give --complete."


def survey_log(log: Log, model: Model | None, waits: KnownWaits | None) -> Survey | None:
    """Survey a kept log, by a model's waits if it has any. None if no case can be cut."""
    if log.is_complete:
        return None
    assert log.kept_cases is not None, "the log has not been kept"
    sample = sample_cases(log.kept_cases) if log.sample is None else log.sample
    process = ModelledProcess(model.automaton, waits, log.gap) if model and waits else None
    return None if sample is None else survey(sample, process, log.working_now)


def warn_if_little_used(used: int, read: int, reason: str, advice: str) -> None:
    """Say so if a command uses many fewer cases than it read. `reason` says what the others are."""
    if used < TUNING.little_used * read:
        warn(f"Only {used:,} of the {read:,} cases can be used: {reason}. {advice}")
