"""The model as Python users hold it. Each method imports its part on first use, to keep start-up short."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, Literal
from typing import overload as variant  # under its own name, Jedi would not find the input options

import pyarrow as pa

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike
from pdfa_spark.inputs.keywords import (
    InputOptions,
    Unpack,
    given_options,
    warn_if_unused,
    warn_of_attributes,
    warn_of_input_options,
)
from pdfa_spark.model.likelihood import log_probs
from pdfa_spark.model.record import Model, sizes
from pdfa_spark.questions.info import ModelInfo, info
from pdfa_spark.questions.public import public
from pdfa_spark.storage.store import save_model
from pdfa_spark.traces.batch import Batch

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.streaming import StreamingQuery

    from pdfa_spark.questions.analysis import Analysis
    from pdfa_spark.questions.diff.results import Diff
    from pdfa_spark.questions.evaluation import Evaluation
    from pdfa_spark.questions.prediction.forecast import Prediction
    from pdfa_spark.scoring.summary import ScoreSummary


class Pdfa(Model):
    """A learned model, as `learn` and `load` return it.

    `data` is a path, a list of paths, a list of traces, an Arrow, pandas or Polars table, or a Spark
    DataFrame. It is read as the model's own input was, unless the input options say otherwise.
    """

    @staticmethod
    def of(model: Model) -> Pdfa:
        return Pdfa(**vars(model))

    @public
    def info(self) -> ModelInfo:
        """Give the model's size, and how it was learned."""
        return info(self)

    @public
    def save(self, path: PathLike) -> None:
        """Write to the folder `path`, or to one file if it ends in .json. An older model is replaced."""
        from pdfa_spark.training.calibrating import calibrated

        save_model(calibrated(self), path)

    @public
    def log_prob(self, events: Sequence[Any]) -> float:
        """Give the natural logarithm of the probability of the trace `events`, its end included."""
        from pdfa_spark.questions.one_trace import one_trace

        if (trace := one_trace(events)) is None:
            raise InputError("log_prob takes one trace, as a list of events. For many traces, use score.")
        return float(log_probs(self.automaton, Batch.from_lists([trace]))[0])

    @variant
    def score(
        self,
        data: DataFrame,
        *,
        false_alarm_rate: float | None = None,
        running: bool = False,
        only_anomalies: bool = False,
        rows: str = "cases",
        keep: str | Sequence[str] | None = None,
        top: int | None = None,
        state: PathLike | None = None,
        timeout: str | timedelta | None = None,
        redo: bool = False,
        **options: Unpack[InputOptions],
    ) -> DataFrame: ...
    @variant
    def score(
        self,
        data: Any,
        *,
        false_alarm_rate: float | None = None,
        running: bool = False,
        only_anomalies: bool = False,
        rows: str = "cases",
        keep: str | Sequence[str] | None = None,
        top: int | None = None,
        state: PathLike | None = None,
        timeout: str | timedelta | None = None,
        redo: bool = False,
        **options: Unpack[InputOptions],
    ) -> pa.Table: ...
    @public
    def score(
        self,
        data: Any,
        *,
        false_alarm_rate: float | None = None,
        running: bool = False,
        only_anomalies: bool = False,
        rows: str = "cases",
        keep: str | Sequence[str] | None = None,
        top: int | None = None,
        state: PathLike | None = None,
        timeout: str | timedelta | None = None,
        redo: bool = False,
        **options: Unpack[InputOptions],
    ) -> pa.Table | DataFrame:
        """Judge each trace of `data`. The rows are a Spark DataFrame for a DataFrame, or else an Arrow table.

        Args:
            false_alarm_rate: The share of normal traces to flag. By default 0.001, or more for a model of a
                small log.
            running: Take every trace as unfinished, and judge no ends.
            only_anomalies: Leave out the rows of normal traces.
            rows: "cases" gives a row for each trace, and "events" one for each event.
            keep: Columns of the input to add to each row.
            top: Give only this many of the worst traces, worst first.
            state: A folder in which open cases are carried from run to run. It holds case ids.
            timeout: With `state`, drop a case that is silent this long. By default 30 days, or more for a
                model with long waits.
            redo: With `state`, let this input and its `now` replace those of the last run.
        """
        from pdfa_spark.questions.scoring import score

        return score(
            self,
            data,
            false_alarm_rate=false_alarm_rate,
            running=running,
            only_anomalies=only_anomalies,
            rows=rows,
            keep=keep,
            top=top,
            state=state,
            timeout=timeout,
            redo=redo,
            **given_options(**options),
        )

    @public
    def check(
        self,
        data: Any,
        output: PathLike | None = None,
        *,
        false_alarm_rate: float | None = None,
        running: bool = False,
        only_anomalies: bool = False,
        rows: str = "cases",
        keep: str | Sequence[str] | None = None,
        top: int | None = None,
        state: PathLike | None = None,
        timeout: str | timedelta | None = None,
        redo: bool = False,
        **options: Unpack[InputOptions],
    ) -> ScoreSummary:
        """Judge `data` as `score` does, and give the verdict on the whole run, with its causes.

        Args:
            output: A .csv, .jsonl or .parquet path for the rows of `score`. Without it none are written.
            false_alarm_rate: The share of normal traces to flag.
            running: Take every trace as unfinished, and judge no ends.
            only_anomalies: Write no rows of normal traces.
            rows: "cases" writes a row for each trace, and "events" one for each event.
            keep: Columns of the input to add to each row.
            top: Write only this many of the worst traces.
            state: A folder in which open cases are carried from run to run. It holds case ids.
            timeout: With `state`, drop a case that is silent this long.
            redo: With `state`, let this input and its `now` replace those of the last run.
        """
        from pdfa_spark.questions.scoring import check

        return check(
            self,
            data,
            output,
            false_alarm_rate=false_alarm_rate,
            running=running,
            only_anomalies=only_anomalies,
            rows=rows,
            keep=keep,
            top=top,
            state=state,
            timeout=timeout,
            redo=redo,
            **given_options(**options),
        )

    @public
    def accept(self, *ids: str, until: str | date | None = None, remove: bool = False) -> Pdfa:
        """Give a copy of the model in which the causes `ids` count toward no gate. `accepted` lists them.

        Args:
            until: Accept them in events before this time. By default they lapse after 30 updates.
            remove: Let them count again.
        """
        from pdfa_spark.questions.accepting import accept

        return Pdfa.of(accept(self, ids, until, remove))

    @public
    def score_stream(
        self,
        stream: DataFrame,
        *,
        state: PathLike,
        checkpoint: PathLike,
        output: PathLike | None = None,
        output_format: str = "parquet",
        sink: Callable[[DataFrame, int], object] | None = None,
        on_summary: Callable[[ScoreSummary, int], object] | None = None,
        accepted_from: PathLike | None = None,
        interval: str | timedelta | None = None,
        available_now: bool = False,
        heartbeat: bool = False,
        lateness: str | timedelta | None = None,
        timeout: str | timedelta | None = None,
        false_alarm_rate: float | None = None,
        only_anomalies: bool = False,
        rows: str = "cases",
        keep: str | Sequence[str] | None = None,
        **options: Unpack[InputOptions],
    ) -> StreamingQuery:
        """Start to score `stream`, a streaming DataFrame of raw events, and return the running query.

        Args:
            state: The folder that holds the open cases.
            checkpoint: The folder in which Spark notes what it has read.
            output: A folder that gets a file for each micro-batch.
            output_format: The format of those files: "parquet", "csv" or "jsonl".
            sink: A `function(rows, number)` that gets each micro-batch, in place of `output` or beside it.
            on_summary: A `function(summary, number)` that gets each micro-batch's summary, as from `check`.
            accepted_from: The path of a saved model, whose accepted causes each micro-batch reads anew.
            interval: The least time from one micro-batch to the next.
            available_now: Score what has arrived, and stop.
            heartbeat: Let time pass while nothing arrives, so that cases fall overdue.
            lateness: How far one sender may lag behind the others.
            timeout: Drop a case that is silent this long. By default 30 days, or more for long waits.
            false_alarm_rate: The share of normal cases to flag.
            only_anomalies: Leave out the rows of normal cases.
            rows: "cases" gives a row for each case that changed, and "events" one for each of its events.
            keep: Columns of the input to add to each row.
        """
        from pdfa_spark.incremental.streams.query import score_stream

        options = given_options(**options)
        if "master" in options:
            raise InputError("A stream runs in the session of its DataFrame, so it takes no master.")
        warn_if_unused(options, ["allow_empty"], "a stream may always be empty")
        return score_stream(
            self,
            stream,
            state=state,
            checkpoint=checkpoint,
            output=output,
            output_format=output_format,
            sink=sink,
            on_summary=on_summary,
            accepted_from=accepted_from,
            interval=interval,
            available_now=available_now,
            heartbeat=heartbeat,
            lateness=lateness,
            timeout=timeout,
            false_alarm_rate=false_alarm_rate,
            only_anomalies=only_anomalies,
            rows=rows,
            keep=keep,
            **options,
        )

    @public
    def evaluate(self, data: Any, **options: Unpack[InputOptions]) -> Evaluation:
        """Measure how well the model predicts `data`: bits per event, perplexity and next-event accuracy."""
        from pdfa_spark.questions.evaluation import evaluate

        return evaluate(self, data, **given_options(**options))

    @variant
    def predict(
        self,
        events: DataFrame,
        *,
        reaches: str | int | None = None,
        deadline: str | timedelta | None = None,
        **options: Unpack[InputOptions],
    ) -> DataFrame: ...
    @variant
    def predict(
        self,
        events: PathLike,
        *,
        reaches: str | int | None = None,
        deadline: str | timedelta | None = None,
        **options: Unpack[InputOptions],
    ) -> pa.Table: ...
    @variant
    def predict(
        self,
        events: Sequence[str | float] = (),
        *,
        top: int | None = None,
        reaches: str | int | None = None,
        deadline: str | timedelta | None = None,
    ) -> Prediction: ...
    @variant
    def predict(
        self,
        events: object,
        *,
        top: int | None = None,
        reaches: str | int | None = None,
        deadline: str | timedelta | None = None,
        **options: Unpack[InputOptions],
    ) -> Any: ...
    @public
    def predict(
        self,
        events: Any = (),
        *,
        top: int | None = None,
        reaches: str | int | None = None,
        deadline: str | timedelta | None = None,
        **options: Unpack[InputOptions],
    ) -> Prediction | pa.Table | DataFrame:
        """Predict how a case goes on: the next events, the likeliest way to the end, and the time left.

        Args:
            events: A list of the case's events so far. Or a log, which gives a row for each of its traces:
                a Spark DataFrame for a DataFrame, or else an Arrow table. Their times count from `now`, if
                that is given, and otherwise from each case's last event.
            top: For a list of events, how many next events to list. By default, all.
            reaches: An event. Adds the chance that the case has it by its end.
            deadline: A duration, such as "30d". Adds `late`, the chance that the case lasts longer in all.
        """
        from pdfa_spark.questions.prediction.predicting import predict

        return predict(self, events, top=top, reaches=reaches, deadline=deadline, **given_options(**options))

    @variant
    def sample(
        self,
        n: int,
        seed: int = 0,
        *,
        rows: str | None = None,
        times: bool = False,
        engine: Literal["auto", "embedded"] = "auto",
    ) -> pa.Table: ...
    @variant
    def sample(
        self,
        n: int,
        seed: int = 0,
        *,
        rows: str | None = None,
        times: bool = False,
        engine: Literal["spark"],
        master: str | None = None,
    ) -> DataFrame: ...
    @variant
    def sample(
        self,
        n: int,
        seed: int = 0,
        *,
        rows: str | None = None,
        times: bool = False,
        engine: str = "auto",
        master: str | None = None,
    ) -> Any: ...
    @public
    def sample(
        self,
        n: int,
        seed: int = 0,
        *,
        rows: str | None = None,
        times: bool = False,
        engine: str = "auto",
        master: str | None = None,
    ) -> pa.Table | DataFrame:
        """Make `n` synthetic traces: an Arrow table, or on Spark a lazy DataFrame.

        Args:
            seed: The same seed gives the same traces.
            rows: "traces" or "cases" gives a row for each trace, and "events" one for each event. By default
                traces, or with `times` events.
            times: Give each event a time, drawn from the learned waits.
            engine: "auto", "embedded" or "spark". Auto means Spark under spark-submit or with `master`.
            master: A Spark master, such as local[4].
        """
        from pdfa_spark.questions.sampling import sample

        return sample(self, n, seed, rows=rows, times=times, engine=engine, master=master)

    @public
    def diff(
        self, other: Any, *, top: int = 10, false_alarm_rate: float = 0.05, **options: Unpack[InputOptions]
    ) -> Diff:
        """Find what changed from this model to `other`.

        Args:
            other: Another model, the path of one, or data.
            top: How many differences of each kind to list.
            false_alarm_rate: The highest chance of calling noise a change.
        """
        from pdfa_spark.inputs.sources.choice import paths_of
        from pdfa_spark.questions.diff.diff import diff, is_model

        options, paths = given_options(**options), paths_of(other)
        if isinstance(other, Model) or (len(paths) == 1 and is_model(paths[0])):
            warn_of_input_options(options)
        else:
            warn_of_attributes(options)
        return diff(self, other, top=top, false_alarm_rate=false_alarm_rate, **options)

    @public
    def analyze(
        self, *, top: int = 10, states: int | None = None, between: Sequence[str | int] | None = None
    ) -> Analysis:
        """Describe the process: its commonest journeys, how cases end, where time goes, and its states.

        Args:
            top: How many rows each list has.
            states: How many states to describe, most visited first. By default, all.
            between: Two events. Adds the time from one to the other, and the cases that reverse them.
        """
        from pdfa_spark.questions.analysis import analyze

        return analyze(self, top=top, states=states, between=between)

    @public
    def report(
        self,
        path: PathLike,
        data: Any = None,
        *,
        compare: Model | PathLike | None = None,
        title: str | None = None,
        false_alarm_rate: float | None = None,
        running: bool = False,
        state: PathLike | None = None,
        timeout: str | timedelta | None = None,
        **options: Unpack[InputOptions],
    ) -> None:
        """Draw the model as a web page, and write it to `path`.

        Args:
            data: A log to score, whose anomalies the page shows.
            compare: A second model, or the path of one. The page shows what changed, as `diff` finds it.
            title: The heading of the page.
            false_alarm_rate: The share of normal traces to flag, as in `score`. With `compare`, as in `diff`.
            running: Take every trace as unfinished, and judge no ends.
            state: Judge `data` as `score` does with this state, and chart its runs. It is only read.
            timeout: With `state`, as in `score`.
        """
        from pdfa_spark.questions.reporting import write_report

        options = given_options(**options)
        if data is None:
            warn_of_input_options(options)
        write_report(
            self,
            path,
            data,
            compare,
            title=title,
            false_alarm_rate=false_alarm_rate,
            running=running,
            state=state,
            timeout=timeout,
            **options,
        )

    @public
    def export(self, path: PathLike, *, edges: int | str | None = None) -> None:
        """Write the graph to `path`, whose ending picks the format: .dot, .mmd (Mermaid) or .json.

        Args:
            edges: How many edges to keep, or "all". By default, those of the main paths.
        """
        from pdfa_spark.report.export import export

        export(self, path, edges=edges)

    def __repr__(self) -> str:
        return "Pdfa({states:,} states, {transitions:,} transitions, {symbols:,} symbols)".format(
            **sizes(self.automaton)
        )

    def _repr_html_(self) -> str:
        from pdfa_spark.report.inline import model_html

        return model_html(self)
