"""From a corpus to a model: its automaton, its detectors and their calibration."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import phase
from pdfa_spark.detectors.case_pass import CaseFitting, MakeFitter, fit_to_cases
from pdfa_spark.detectors.detector import Detector, Fitting
from pdfa_spark.detectors.optional import OptionalDetector
from pdfa_spark.detectors.order.detector import OrderDetector
from pdfa_spark.detectors.registry import FITTERS
from pdfa_spark.detectors.validation import Fitted, Validation, validate
from pdfa_spark.learning.corpus import Corpus
from pdfa_spark.learning.learner import Learner, Past
from pdfa_spark.learning.runaways import without_runaways
from pdfa_spark.learning.sample import Sample
from pdfa_spark.learning.updates.continuation import continued
from pdfa_spark.learning.updates.kept_traces import KeptTraces, kept_lengths
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.parts import Part, Parts
from pdfa_spark.model.record import Model, sizes
from pdfa_spark.training.cross_validation import (
    LearnedFold,
    learn_folds,
    own_sample,
    validate_on_itself,
    with_detectors,
)
from pdfa_spark.training.data import TrainingData
from pdfa_spark.training.earlier_cases import earlier_cases
from pdfa_spark.training.resuming import checkpoint_for


@dataclass(frozen=True)
class Pipeline:
    learner: Learner
    detectors: Sequence[type[Detector]] = (OrderDetector,)
    earlier: Model | None = None  # the model to update
    decay: float = 1.0
    output: PathLike | None = None  # where checkpoints go
    untimed: bool = False  # whether to learn no waits, and keep none
    clean: bool = False  # whether `fit` first leaves the deviant cases out
    optional: Sequence[type[OptionalDetector]] = ()  # added where they pay; an update keeps the choice
    calibrates: bool = True  # an audit needs neither calibration nor predictions
    fitters: Sequence[MakeFitter] = FITTERS  # of the detectors that look at single cases

    def run(self, data: TrainingData) -> Model:
        """Learn the automaton, fit the detectors, and calibrate them."""
        assert data.corpus is not None, "there is nothing to learn"
        new = without_runaways(data.corpus, kept_lengths(self.earlier))
        if data.earlier_cases:  # their events are not new, though nothing is learned of them
            names = sorted(data.earlier_cases.items.trimmed().names.to_pylist())
            new = replace(new, alphabet=new.alphabet.extended(names))
        corpus, past = self._with_past(new, self.earlier)

        with ThreadPoolExecutor(1) as background:
            folds = background.submit(self.learn_folds, corpus.sample)
            model = self._learn(corpus, past)
            kinds, choices = self._choose(corpus, model.automaton, bool(data.cases and data.cases.are_trees))
            fitted_folds = background.submit(lambda: with_detectors(folds.result(), kinds))
            detectors = [kind.fit(self._fitting(corpus, model, self.earlier)) for kind in kinds]
            parts = [*detectors, *self._parts_of_cases(data, corpus, model.automaton)]
            totals = {"traces": corpus.traces, "events": self._total("events", new.census.events)}
            summary = (
                sizes(model.automaton) | totals | {"passes": corpus.batches.engine.passes} | model.summary
            )
            summary |= {"runaway_cases": data.corpus.traces - new.traces} | choices
            if self.calibrates:
                with phase("Calibrating"):
                    validation = validate(fitted_folds.result(), Fitted(model.automaton, detectors))
                    validation = validation or _validate_on_sample(corpus, model.automaton, detectors)
                summary["held_out_bits_per_event"] = validation.bits_per_event
                parts.append(validation.held_out)
        return Model(model.automaton, self.learner.settings(), summary, parts=model.parts.adding(*parts))

    def learn_folds(self, sample: Sample) -> list[LearnedFold]:
        """Run the learner on folds of a sample. There are none if it cannot, or if none are needed."""
        if not (self.calibrates and self.learner.cross_validates):
            return []
        return learn_folds(sample, lambda fold: self._fitting(fold, self._learn(fold, Past()), None))

    def _choose(
        self, corpus: Corpus, automaton: Automaton, are_trees: bool
    ) -> tuple[list[type[Detector]], dict[str, Any]]:
        """The detectors to fit, and for the summary, why each optional one is among them or not.

        Trees of spans need none, since the calls of each span are judged.
        """
        kinds, facts = [*self.detectors], {}
        for kind in self.optional if self.calibrates and not are_trees else ():
            key = f"{kind.name}_choice"
            if self.earlier is None:
                facts[key] = kind.choose(corpus.sample, automaton)
            elif key in self.earlier.summary:
                facts[key] = self.earlier.summary[key]
            if self.earlier.part(kind) if self.earlier else facts[key]["pays"]:
                kinds.append(kind)
        return kinds, facts

    def _parts_of_cases(self, data: TrainingData, corpus: Corpus, automaton: Automaton) -> list[Part]:
        fitting = CaseFitting(
            data.cases, corpus, automaton, self.earlier, self.decay, self.untimed, self.calibrates
        )
        fitters = [fitter for make in self.fitters if (fitter := make(fitting))]
        return [*fit_to_cases(fitting, fitters), *earlier_cases(data.earlier_cases, fitting)]

    def _fitting(self, corpus: Corpus, model: Model, earlier: Model | None) -> Fitting:
        def learn_other(other: Corpus, its_earlier: Model | None) -> Model:
            return self._learn(*self._with_past(other, its_earlier, step="detector"))

        return Fitting(corpus, model.automaton, earlier, learn_other)

    def _learn(self, corpus: Corpus, past: Past) -> Model:
        learned = self.learner.learn(corpus, past)
        kept = () if corpus.is_sample else (KeptTraces.of(corpus.sample, corpus.alphabet), *learned.parts)
        latest_of_each_kind = {type(part): part for part in kept}.values()
        return Model(learned.automaton, summary=learned.facts, parts=Parts().adding(*latest_of_each_kind))

    def _with_past(self, corpus: Corpus, earlier: Model | None, step: str = "main") -> tuple[Corpus, Past]:
        """Add the traces that `earlier` kept to the corpus. Also returns the work to go on from."""
        if corpus.is_sample:
            return corpus, Past()
        corpus = replace(corpus, traces=self._total("traces", corpus.census.traces))
        corpus, past = continued(corpus, earlier, self.decay)
        if self.output is None:
            return corpus, past
        run = version("pdfa-spark"), self.learner, self.decay, self.earlier and self.earlier.summary
        return corpus, replace(past, checkpoint=checkpoint_for(self.output, step, corpus, repr(run)))

    def _total(self, key: str, new: int) -> int:
        return new + (round(self.earlier.summary[key] * self.decay) if self.earlier else 0)


def _validate_on_sample(corpus: Corpus, automaton: Automaton, detectors: Sequence[Detector]) -> Validation:
    """Calibrate where no trace can be held out: on the training traces or, if there is one, on drawn ones."""
    stand_in = own_sample(automaton) if corpus.traces == 1 else corpus.sample
    return validate_on_itself(automaton, detectors, stand_in.copies().batch)
