"""The model as Python users hold it. Each method imports its part on first use, to keep start-up short."""

from collections.abc import Sequence
from typing import Any

import pdfa_spark.core.html_tables  # noqa: F401  (shows Arrow results as tables in a notebook)
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.model.record import Model, sizes
from pdfa_spark.storage.store import save_model
from pdfa_spark.traces.batch import Batch


class Pdfa(Model):
    """A learned model. Wherever a method takes `data`, it also takes the input and engine options."""

    @staticmethod
    def of(model: Model) -> "Pdfa":
        return Pdfa(**vars(model))

    def info(self) -> dict[str, Any]:
        """The model's size, and how it was learned."""
        return (
            self.summary
            | sizes(self.automaton)
            | {"settings": self.settings, "reading": self.reading.to_json()}
        )

    def save(self, path: PathLike) -> None:
        """Write to a folder, or to one file if the path ends in .json. It replaces an older model whole."""
        from pdfa_spark.training.calibrating import calibrated

        save_model(calibrated(self), path)

    def log_prob(self, events: Sequence[Any]) -> float:
        """The natural logarithm of one trace's probability, its end included."""
        from pdfa_spark.questions.one_trace import one_trace

        if (trace := one_trace(events)) is None:
            raise InputError("log_prob takes one trace, as a list of events. For many traces, use score.")
        return float(log_probs(self.automaton, Batch.from_lists([trace]))[0])

    def score(self, data: Any, **options: Any) -> Any:
        """A verdict for each trace: a Spark DataFrame if `data` is one, otherwise an Arrow table."""
        from pdfa_spark.questions.scoring import score

        return score(self, data, **options)

    def score_stream(self, stream: Any, **options: Any) -> Any:
        """Start scoring a streaming DataFrame of raw events; returns Spark's `StreamingQuery`.

        It needs the folders `state` and `checkpoint`, and an `output` folder or a `sink` function.
        """
        from pdfa_spark.incremental.streams.query import score_stream

        return score_stream(self, stream, **options)

    def evaluate(self, data: Any, **options: Any) -> dict[str, Any]:
        """Bits per event, perplexity and next-event accuracy."""
        from pdfa_spark.questions.evaluation import evaluate

        return evaluate(self, data, **options)

    def predict(self, events: Any = (), **options: Any) -> Any:
        """What follows a prefix, or each trace of a log."""
        from pdfa_spark.questions.prediction.predicting import predict

        return predict(self, events, **options)

    def sample(self, n: int, seed: int = 0, **options: Any) -> Any:
        """Synthetic traces, the same for the same seed."""
        from pdfa_spark.questions.sampling import sample

        return sample(self, n, seed, **options)

    def diff(self, other: Any, **options: Any) -> dict[str, Any]:
        """What changed from this model to another, or to new data."""
        from pdfa_spark.questions.diff.diff import diff

        return diff(self, other, **options)

    def analyze(self, **options: Any) -> dict[str, Any]:
        """The commonest journeys, how cases end, where time goes, and what sets each state apart."""
        from pdfa_spark.questions.analysis import analyze

        return analyze(self, **options)

    def report(self, path: PathLike, data: Any = None, **options: Any) -> None:
        """Write the HTML report."""
        from pdfa_spark.questions.reporting import write_report

        write_report(self, path, data, **options)

    def export(self, path: PathLike, **options: Any) -> None:
        """Write the graph as DOT, Mermaid or JSON, by the path's ending."""
        from pdfa_spark.report.export import export

        export(self, path, **options)

    def __repr__(self) -> str:
        return "Pdfa({states:,} states, {transitions:,} transitions, {symbols:,} symbols)".format(
            **sizes(self.automaton)
        )

    def _repr_html_(self) -> str:
        from pdfa_spark.report.inline import model_html

        return model_html(self)
