"""`learn --clean`: training data without the cases that an audit, or the model being updated, flags."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.progress import logger, phase
from pdfa_spark.edges.edges import Edges
from pdfa_spark.edges.modelled import ModelledProcess
from pdfa_spark.learning.runaways import length_limit
from pdfa_spark.model.reading import Reading
from pdfa_spark.model.record import Model
from pdfa_spark.model.waits import Waits
from pdfa_spark.scoring.audit.auditor import Auditor
from pdfa_spark.scoring.audit.slips import measure_dirt
from pdfa_spark.scoring.verdicts import BaseJudge
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.calibrating import judge_for
from pdfa_spark.training.data import TrainingData
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.updates.kept_traces import kept_lengths

DIRT_EVENTS = 200_000  # of the sample, in which an audit counts the evident slips
MOST_LEFT_OUT = 0.25  # of an update, without a warning


def self_judged(data: TrainingData, pipeline: Pipeline, reading: Reading) -> tuple[Model, Auditor]:
    """The model of some data with all its slips, and the auditor that finds them by it."""
    assert data.corpus is not None, "there is nothing to learn"
    model = replace(pipeline, output=None).run(data.corpus, data.timed, data.with_values)
    model = replace(model, reading=reading)
    dirt = measure_dirt(model.automaton, data.corpus.sample, DIRT_EVENTS)
    longest = length_limit(data.corpus.census.lengths.merge(kept_lengths(pipeline.earlier)))
    short_input = data.edges if data.edges and data.edges.is_short else None
    if short_input:
        logger.warning(
            "The input is short beside its cases, and cuts many of them. Slips of order are sought only in "
            "the cases that are surely whole, so most will pass. Take a longer time."
        )
    return model, Auditor(model, dirt, longest, short_input)


def cleaned(data: TrainingData, pipeline: Pipeline, reading: Reading) -> TrainingData:
    """The data without its flagged cases. Its corpus is None if no case is left."""
    assert data.corpus is not None, "there is nothing to learn"
    model, auditor = self_judged(data, pipeline, reading)
    judges: list[BaseJudge] = [auditor.within(_by_model(data.edges, model))]
    if earlier := pipeline.earlier:  # a fault that is common tonight is no rare step, but it is an alarm
        judges.append(judge_for(earlier).within(_by_model(data.edges, earlier)))
    with phase("Leaving deviant cases out"):
        kept = data.only(partial(_is_ordinary, judges))
    share = 1 - kept.intake.traces / data.intake.traces
    if pipeline.earlier and share > MOST_LEFT_OUT:
        logger.warning(
            "Left out %.0f%% of the cases as deviant. If the process has changed, the model will never learn "
            "that: update it with --no-clean until score takes the change for normal.",
            100 * share,
        )
    return kept


def _by_model(edges: Edges | None, model: Model) -> Edges | None:
    """The end of the input, with the model's chances that a case is still open there."""
    if edges is None:
        return None
    return Edges(ModelledProcess(model.automaton, model.part(Waits)), end=edges.end)


def _is_ordinary(judges: Sequence[BaseJudge], batch: Batch) -> Array:
    return ~np.any([judge.verdicts(batch).anomalies for judge in judges], axis=0)
