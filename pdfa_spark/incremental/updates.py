"""Learning a first model or an update, with its input recorded in the ledger."""

from pdfa_spark.core.progress import logger
from pdfa_spark.incremental.ledger.history import History, Sources
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.record import Model
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.train import train


def train_once(log: Log, pipeline: Pipeline, sources: Sources) -> Model:
    """Learn a log, unless the earlier model has already. Then that model itself is returned."""
    earlier = pipeline.earlier
    if earlier and log.is_empty:
        return earlier
    if earlier and sources.all_learned:
        logger.warning("The model has already learned from this input, so it stays as it is.")
        return earlier
    return train(log, pipeline, [History.of(earlier).extended(sources)])
