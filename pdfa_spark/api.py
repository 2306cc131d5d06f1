"""Learning a model and loading one, as Python users call them."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.core.progress import phase, timings
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.detectors.order.detector import OrderDetector
from pdfa_spark.engines.choice import start_spark_if_asked
from pdfa_spark.incremental.updates import open_update
from pdfa_spark.inputs.keywords import InputOptions, Unpack, given_options
from pdfa_spark.learning.adact.learner import StagedAdaCT
from pdfa_spark.learning.learner import Learner
from pdfa_spark.learning.updates.kept_graph import KeptGraph
from pdfa_spark.model.acceptance import after_update
from pdfa_spark.model.record import Model
from pdfa_spark.pdfa import Pdfa
from pdfa_spark.questions.accepting import change_saved
from pdfa_spark.questions.public import public
from pdfa_spark.storage.checkpoints import Checkpoints
from pdfa_spark.storage.guard import check_output
from pdfa_spark.storage.store import MODEL_OUTPUT, load_model, revision_of, save_model
from pdfa_spark.storage.swap import Conflict
from pdfa_spark.training.calibrating import calibrated
from pdfa_spark.training.pipeline import Pipeline


@public
def load(path: PathLike) -> Pdfa:
    """Open the model that is saved at `path`."""
    return Pdfa.of(load_model(path))


@public
def learn(
    data: Any,
    *,
    output: PathLike | None = None,
    method: str = "adact",
    clean: bool | None = None,
    counts: bool | None = None,
    untimed: bool = False,
    from_model: Model | PathLike | None = None,
    decay: float | None = None,
    max_states: int | None = None,
    outliers: float | None = None,
    budget: int | None = None,
    delta: float | None = None,
    epsilon: float | None = None,
    test: str | None = None,
    mu: float | None = None,
    state: PathLike | None = None,
    timeout: str | timedelta | None = None,
    redo: bool = False,
    **options: Unpack[InputOptions],
) -> Pdfa:
    """Learn a model from a path, a list of lists, an Arrow, pandas or Polars table, or a Spark DataFrame.

    Args:
        output: Where to save the model: a folder, or one file if it ends in .json. With it, a run that was
            cut short resumes from its last stage.
        method: "adact" is the default learner, and "paper" is AdaCT as published.
        clean: Leave out the cases that `audit` flags and, in an update, those that `score` would. Updates
            keep this, and False turns it off for one run.
        counts: Whether to also learn how often each event comes in a trace. By default a first model does
            where that pays, and an update keeps the model's choice.
        untimed: Use times only to sort events, and learn no waits.
        from_model: A model, or the path of one, to which `data` is added.
        decay: With `from_model`, first multiply the old counts by this.
        max_states: The most safe states to learn. The paper's method assumes 100 by default.
        outliers: Make no state that this share of the traces could cause. It leaves no case out.
        budget: The events in the driver's sample. By default 2,000,000.
        delta: For the paper's method, the chance of failure allowed. By default 0.05.
        epsilon: For the paper's method, the accuracy in bits, which sets the smoothing. By default 0.1.
        test: For the paper's method, the similarity test: "paper", "uniform", "bootstrap" or "sketch".
        mu: For those last three tests, the smallest prefix distance between states. By default 0.1.
        state: A folder in which open cases are carried from run to run. It holds case ids.
        timeout: With `state`, drop a case that is silent this long. By default 30 days, or more for a
            model with long waits.
        redo: With `state`, let this input and its `now` replace those of the last run.
    """
    options = given_options(**options)
    start_spark_if_asked(options.get("engine", "auto"), options.get("master"))
    # Taken before the earlier model is read, so that an update cannot overwrite one that it has not seen.
    replaces = None if from_model is None or output is None else revision_of(output)
    given = from_model if from_model is None or isinstance(from_model, Model) else load_model(from_model)
    with timings() as seconds, open_update(data, given, output, state, timeout, redo) as update:
        earlier = update.earlier
        paper: dict[str, Any] = {"delta": delta, "epsilon": epsilon, "test": test, "mu": mu}
        learner: Learner
        if method == "paper":
            from pdfa_spark.theory.paper import PublishedAdaCT

            others = {"counts": counts or None, "from": from_model, "decay": decay, "budget": budget}
            _refuse(others | {"state": state, "clean": clean or None}, "does not go with --method paper")
            learner = PublishedAdaCT.checked(max_states=max_states, outliers=outliers, **paper)
        elif method == "adact":
            _refuse(paper, "needs --method paper")
            learner = _default_learner(earlier, budget=budget, max_states=max_states, outliers=outliers)
        else:
            raise InputError(f'There is no method "{method}". Choose adact or paper.')
        _check_update(earlier, counts, decay)
        optional = (CountsDetector,) if counts is None and method == "adact" else ()
        untimed = untimed or bool(earlier and earlier.settings.get("untimed"))
        detectors = (OrderDetector, CountsDetector) if counts else (OrderDetector,)
        # The model records `clean` once it was set, since False turns it off for this run alone.
        keeps_clean = bool(clean or earlier and earlier.settings.get("clean"))
        clean = keeps_clean if clean is None else clean
        pipeline = Pipeline(learner, detectors, earlier, decay or 1.0, output, untimed, clean, optional)
        check_output(output, MODEL_OUTPUT)
        model = update.learn(pipeline, options)
    if model is not earlier:
        counts = model.part(CountsDetector) is not None
        settings = model.settings | {"counts": counts, "untimed": untimed, "clean": keeps_clean}
        model = replace(model, settings=settings, summary=model.summary | {"seconds": dict(seconds)})
    has_aged = model is not earlier and not redo

    def with_acceptances_of(source: Model | None) -> Model:
        accepted = source.accepted if source else []
        return model.accepting(after_update(accepted) if has_aged else accepted)

    if output is None:
        return Pdfa.of(with_acceptances_of(given))
    with phase("Saving"):
        saved = _save(with_acceptances_of, given, output, replaces)
        Checkpoints(output, "").clear()
    return Pdfa.of(saved)


def _save(
    with_acceptances_of: Callable[[Model | None], Model], given: Model | None, output: PathLike, replaces: Any
) -> Model:
    """Save the new model. If `accept` changed the `given` one meanwhile, take its acceptances over."""

    def merged(current: Model) -> Model:
        if given is None or current.accepting([]).summary != given.accepting([]).summary:
            raise conflict
        return with_acceptances_of(current)

    model = with_acceptances_of(given)
    try:
        save_model(calibrated(model), output, replaces)
    except Conflict as error:
        conflict = error
        return change_saved(output, merged)
    return model


def _refuse(options: dict[str, Any], reason: str) -> None:
    """Raise an error with `reason` for the first of `options` that is not None."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} {reason}.")


def _default_learner(earlier: Model | None, **options: Any) -> StagedAdaCT:
    """Make the default learner. In an update, options that are not given stay as `earlier` had them."""
    given = {name: value for name, value in options.items() if value is not None}
    return replace(StagedAdaCT.like(earlier.settings if earlier else {}), **given)


def _check_update(earlier: Model | None, counts: bool | None, decay: float | None) -> None:
    if earlier is None:
        _refuse({"decay": decay}, "applies only to an update. Add --from MODEL")
    elif earlier.part(KeptGraph) is None:
        raise InputError(
            "--from needs a model that the default method learned, and this one was made another way. "
            "Learn a new model without --from."
        )
    elif counts and earlier.part(CountsDetector) is None:
        raise InputError("--counts cannot be added in an update. Learn a first model with --counts.")
    elif decay is not None and not 0 < decay <= 1:
        raise InputError(f"--decay must be above 0 and at most 1, not {decay}.")
