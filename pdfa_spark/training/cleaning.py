"""`learn --clean`: training data without the cases that an audit, or the model being updated, flags."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pdfa_spark.core.compiled import Array
from pdfa_spark.core.progress import phase, warn
from pdfa_spark.detectors.auditor import Auditor
from pdfa_spark.detectors.order.slips import measure_dirt
from pdfa_spark.detectors.verdicts import BaseJudge
from pdfa_spark.inputs.log import Log
from pdfa_spark.learning.runaways import length_limit
from pdfa_spark.learning.updates.kept_traces import kept_lengths
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.reading import Reading
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.run_verdict import UsualSlips
from pdfa_spark.traces.alphabet import FIRST_EVENT, UNKNOWN, Alphabet
from pdfa_spark.traces.batch import Batch
from pdfa_spark.training.calibrating import judge_for
from pdfa_spark.training.data import TrainingData
from pdfa_spark.training.pipeline import Pipeline
from pdfa_spark.training.tuning import TUNING


def self_judged(
    data: TrainingData, pipeline: Pipeline, reading: Reading, judged_below: float = np.inf
) -> tuple[Model, Auditor]:
    """Learn `data` with all its slips. Returns that model, and the auditor that finds the slips by it."""
    assert data.corpus is not None, "there is nothing to learn"
    model = replace(pipeline, output=None, calibrates=False).run(data)
    model = replace(model, reading=reading).accepting(pipeline.earlier.accepted if pipeline.earlier else [])
    dirt = measure_dirt(model.automaton, data.corpus.sample, TUNING.dirt_events)
    longest = length_limit(data.corpus.census.lengths.merge(kept_lengths(pipeline.earlier)))
    return model, Auditor(model, dirt, longest, judged_below)


def cleaned(data: TrainingData, pipeline: Pipeline, log: Log) -> tuple[TrainingData, UsualSlips]:
    """Leave out the cases that an audit or the earlier model flags, unless their causes are accepted.

    Returns the other cases, with no corpus if there are none, and what was left out.
    """
    assert data.corpus is not None, "there is nothing to learn"
    dirty, auditor = self_judged(data, pipeline, log.reading)
    # The cases that began earlier are gone already.
    edges = replace(data.edges, start=None) if data.edges else None
    judges: list[BaseJudge] = [auditor.within(edges, log.is_dated)]
    if earlier := pipeline.earlier:  # a fault that is common tonight is no rare step, but it is an alarm
        judges.append(judge_for(earlier).within(edges, log.is_dated))
    with phase("Leaving deviant cases out"):
        kept = data.only(partial(_is_ordinary, judges))
    share = 1 - kept.intake.traces / data.intake.traces
    if pipeline.earlier and share > TUNING.most_left_out:
        warn(
            "Left out %.0f%% of the cases as deviant. If the process has changed, the model will never "
            "learn that: run `pdfa-spark accept` on its causes, or update with --no-clean until score "
            "takes the change for normal.",
            100 * share,
        )
    lost = _events_not_in(dirty.automaton, kept.corpus.alphabet if kept.corpus else Alphabet())
    return kept, UsualSlips(share, min(share, lost / data.intake.traces))


def _events_not_in(automaton: Automaton, alphabet: Alphabet) -> float:
    """Count the training events of `automaton` whose names `alphabet` lacks."""
    is_lacking = alphabet.encode(automaton.alphabet.events) == UNKNOWN
    return float(automaton.symbol_counts[FIRST_EVENT:][is_lacking].sum())


def _is_ordinary(judges: Sequence[BaseJudge], batch: Batch) -> Array:
    """Each judge overrules those before it on the cases that it flags."""
    is_ordinary = np.ones(len(batch), bool)
    for judge in judges:
        verdicts = judge.verdicts(batch)
        is_accepted = judge.review(verdicts).is_accepted if judge.accepted.ids else False
        is_ordinary = np.where(verdicts.anomalies, is_accepted, is_ordinary)
    return is_ordinary
