"""Explaining a log: rules are sought in a sample, and then counted in the whole."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from pdfa_spark.censoring.edges import Edges
from pdfa_spark.censoring.finding import LONGER_TIME, warn_if_little_used
from pdfa_spark.censoring.modelled import ModelledProcess
from pdfa_spark.censoring.survey import survey
from pdfa_spark.censoring.tuning import TUNING as CENSORING
from pdfa_spark.core.compiled import Array
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import logged_warnings, phase
from pdfa_spark.detectors.waits.histograms import Waits as KnownWaits
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.inputs.keywords import InputOptions, Unpack, given_options
from pdfa_spark.inputs.log import Log
from pdfa_spark.model.record import Model
from pdfa_spark.questions.explain.asking import ask, judging_model
from pdfa_spark.questions.explain.columns import Columns
from pdfa_spark.questions.explain.listing import find_rules
from pdfa_spark.questions.explain.reading import Reader, open_reader
from pdfa_spark.questions.explain.results import BetweenCounts, Explanation
from pdfa_spark.questions.explain.tally import Scope, Tally, count
from pdfa_spark.questions.explain.targets import Target
from pdfa_spark.questions.explain.tuning import TUNING
from pdfa_spark.questions.explain.wording import Wording
from pdfa_spark.questions.prediction.reaching import known_symbol
from pdfa_spark.questions.public import public
from pdfa_spark.questions.reporting import check_report, write_explain_report
from pdfa_spark.traces.alphabet import Alphabet
from pdfa_spark.traces.batch import Batch

TOP = 10


@public
def explain(
    data: Any,
    *,
    reaches: str | int | Sequence[str | int] | None = None,
    longer_than: str | timedelta | None = None,
    flagged_by: Model | PathLike | None = None,
    between: Sequence[str | int] | None = None,
    top: int = TOP,
    report: PathLike | None = None,
    **options: Unpack[InputOptions],
) -> Explanation:
    """Find the values that go with the branches and the long waits of a log, or with one target.

    It looks at every column that is no id, or else at `attributes`. A rule is an association, not a cause.

    Args:
        data: Any input of `learn`.
        reaches: An event, or several. The target is that a case has any of them.
        longer_than: A duration. The target is that a case, or its part in `between`, lasts longer.
        flagged_by: A model, or the path of one. The target is that it flags a case.
        between: Two events. The target is the time from the first to the second.
        top: The most rules, and the most periods.
        report: The path of a web page to write too, with each rule on its branch.
    """
    options = given_options(**options)
    if top < 1:
        raise InputError(f"Cannot list the top {top} rules. Ask for 1 or more.")
    check_report(report, data)
    start_spark_if_asked(options.get("engine", "auto"), options.get("master"))
    model = judging_model(flagged_by)
    target = ask(reaches, longer_than, model, between)
    with (
        logged_warnings() as warnings,
        open_reader(data, model.reading if model else None, dict(options)) as reader,
    ):
        result = explain_log(reader, target, model, top)
        if report is not None:
            write_explain_report(report, data, reader.log([]), result, warnings)
    return result


def explain_log(reader: Reader, target: Target | None, model: Model | None, top: int) -> Explanation:
    """Explain `target`, or the branches and waits. `model` is the one that flags the cases, if any."""
    with phase("Sampling the cases"):
        log, drawn = reader.sample()
    sample = drawn.ranked()
    edges = _edges(log, sample, model)
    target = target and target.within(log, edges)
    # A judge knows what to do with cut cases.
    scope = Scope(Alphabet(), None if model else edges, log.is_dated, log.reading.time_zone, ())
    if target and not drawn.complete:
        sample = _with_enough_outcomes(reader, scope, target, sample)
    columns = Columns.of(sample, reader.columns)
    alphabet = Alphabet().extended(sorted(sample.names.to_pylist()))
    scope = replace(scope, alphabet=alphabet, case_columns=columns.of_cases)

    with phase("Seeking rules"):
        begun = scope.only_begun(sample)
        warn_if_little_used(len(begun), len(sample), "the others began before the input", LONGER_TIME)
        periods, rules = find_rules(scope.course(begun), target, columns, with_clock=not reader.is_chosen)
    listed = [*periods[:top], *rules[:top]]
    counting = partial(count, scope, target, listed)
    if drawn.complete:
        tally = counting(sample)
    else:
        with phase("Counting the rules"):
            needed = {name for _, finding in listed for name in finding.features}
            batches = reader.log([name for name in columns.used if name in needed]).traces
            tally = batches.map(counting).fold(Tally.merge) or counting(sample)

    totals, overall = tally.totals, tally.overall
    for event in target.events if target and totals.cases else ():
        known_symbol(Alphabet().extended(sorted(totals.events)), event, "The log")
    named = frozenset(reader.columns if reader.is_chosen else ())
    wording = Wording(alphabet, scope.zone, None if log.reading.keep_secrets else named)
    told = [wording.rule(*each, tally.of_rule(number)) for number, each in enumerate(listed)]
    between = None
    if target and target.between:
        first, second = target.between
        between = BetweenCounts(
            first=first, second=second, cases=totals.with_both, reversed_cases=totals.reversed
        )
    is_of_time = bool(target and target.is_of_time)
    return Explanation(
        target=target and target.name,
        cases=totals.cases,
        sampled=len(sample),
        began_earlier=totals.began_earlier,
        open=totals.open,
        share=overall.mean if overall and not is_of_time else None,
        wait=overall.median if overall and is_of_time else None,
        between=between,
        attributes=columns.used,
        case_attributes=[name for name in columns.used if name in columns.fixed],
        ids=columns.ids,
        rules=told[len(periods[:top]) :],
        periods=told[: len(periods[:top])],
        unlisted=len(periods) + len(rules) - len(listed),
    )


def _edges(log: Log, sample: Batch, model: Model | None) -> Edges | None:
    """The edges that cut the cases of a log, from a uniform sample in a random order. None if none does."""
    waits = model.part(KnownWaits) if model else None
    if log.is_complete or not len(sample) or (model and not waits):
        return None
    process = ModelledProcess(model.automaton, waits, log.gap) if model else None
    some = next(replace(sample, attributes={}, cases=None).pieces(CENSORING.sample_events))
    found = survey(some, process, log.working_now)
    return found.edges if found.is_cut else None


def _with_enough_outcomes(reader: Reader, scope: Scope, target: Target, sample: Batch) -> Batch:
    """Draw the sample again if the target is rare in it. To favour an outcome changes no odds ratio."""

    def marks(batch: Batch) -> Array:
        return target.marks(scope.course(batch))

    marked = int(marks(sample).sum()) if len(sample) else 0
    if marked >= min(TUNING.enough_outcomes, TUNING.outcome_share * len(sample) / 2):
        return sample
    weight = TUNING.outcome_share * len(sample) / (marked + 1)
    with phase("Sampling the rare cases"):
        return reader.sample(lambda batch: np.where(marks(batch), weight, 1.0))[1].ranked()
