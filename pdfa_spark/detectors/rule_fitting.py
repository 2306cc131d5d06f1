"""A model's rules on the next event. They judge nothing, but they share the pass of the detectors."""

from dataclasses import replace
from functools import partial

import numpy as np

from pdfa_spark.detectors.case_pass import CaseFitting, Fitter
from pdfa_spark.model.parts import Part
from pdfa_spark.model.walk import walk
from pdfa_spark.rules.corrections import Rules
from pdfa_spark.rules.kept import RuleCases
from pdfa_spark.rules.places import branch_places
from pdfa_spark.traces.alphabet import UNKNOWN, Alphabet
from pdfa_spark.traces.batch import offsets_of
from pdfa_spark.traces.cases import CaseSample


def rule_fitter(fitting: CaseFitting) -> Fitter | None:
    """Fits the rules to the sample of cases. None if neither the input nor the earlier model offers any."""
    offers = fitting.data and (fitting.data.is_dated or fitting.data.has_values)
    if not (fitting.calibrates and (offers or fitting.earlier_part(RuleCases))):
        return None
    return Fitter(None, partial(_parts, fitting), needs_sample=True)


def _parts(fitting: CaseFitting, _: None, sample: CaseSample | None) -> list[Part]:
    automaton, data, cases = fitting.automaton, fitting.data, fitting.earlier_part(RuleCases)
    if cases and fitting.untimed:
        cases = replace(cases, batch=replace(cases.batch, times=None), is_dated=False)
    if sample and data and data.held:
        # The cases that have ended are the quick ones, so the open ones count too. Each run brings them anew.
        sample, cases = sample.merge(_only_known(data.held, automaton.alphabet)), cases and cases.only_ended()
    elif cases:
        cases = cases.followed_no_further()
    if sample and data and len(sample.items):
        is_timed = data.is_timed and not fitting.untimed
        new = RuleCases.of(sample.ranked(), automaton.alphabet, is_timed, data.is_dated)
        cases = new.after(cases, fitting.decay) if cases else new
    if cases is None or not (cases.is_dated or cases.batch.attributes):
        return []
    steps = cases.steps
    rules = Rules.fit(steps, branch_places(automaton, steps, walk(automaton, cases.batch).states))
    return [rules, replace(cases, alphabet=automaton.alphabet).blurred()]


def _only_known(sample: CaseSample, alphabet: Alphabet) -> CaseSample:
    """Leave out the cases with an event that the model has not learned yet."""
    batch = sample.items
    unknown = np.diff(offsets_of(batch.symbols(alphabet) == UNKNOWN)[batch.offsets])
    return sample.only(np.flatnonzero(unknown == 0), sample.threshold)
