"""An Estimator and a Model for `pyspark.ml` pipelines."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml import Estimator, Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import (
    DefaultParamsReadable,
    DefaultParamsReader,
    DefaultParamsWritable,
    DefaultParamsWriter,
)
from pyspark.sql import DataFrame
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from pdfa_spark.api import learn, load
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import local_url
from pdfa_spark.detectors.judge import Judge
from pdfa_spark.inputs.columns.attributes import attribute_columns, check_learned, read_trace_values
from pdfa_spark.inputs.columns.names import spelled
from pdfa_spark.inputs.columns.privacy import Privacy
from pdfa_spark.inputs.columns.roles import RoleFinder
from pdfa_spark.inputs.columns.values import encode
from pdfa_spark.inputs.grouping.cutting import Cutting
from pdfa_spark.inputs.keywords import Unpack
from pdfa_spark.inputs.options import parse_options
from pdfa_spark.model.reading import Reading
from pdfa_spark.pdfa import Pdfa
from pdfa_spark.questions.worst_window import score_worst_windows
from pdfa_spark.scoring.layout import CASE_SCHEMA, Layout
from pdfa_spark.scoring.scores import score_batch
from pdfa_spark.traces.batch import Batch, offsets_of
from pdfa_spark.training.calibrating import judge_for

# The columns that a row with a whole trace gains. It has no times, file or line, so those are not among them.
_VERDICT = CASE_SCHEMA.names[1 : CASE_SCHEMA.names.index("flagged_by") + 1]
# Each of these is added unless the DataFrame has such a column.
_DETAILS = ["repair", "new_events", "deviation", "cause_id", "cause_accepted"]


def _param(name: str, doc: str, convert: Any = TypeConverters.toString) -> Param[Any]:
    return Param(Params._dummy(), name, doc, convert)


def _to_names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else TypeConverters.toListString(value)


class Keywords(TypedDict, total=False):
    """The parameters of both stages. `explainParams()` describes each."""

    traceCol: str | None
    caseCol: str | None
    eventCol: str | None
    timeCol: str | None
    timeZone: str | None
    daysOff: str | Sequence[str] | None
    casesWhere: str | None
    distinctCol: str | None
    attributeCols: str | Sequence[str] | None
    outputPrefix: str
    falseAlarmRate: float | None
    running: bool
    keep: str | Sequence[str] | None
    rows: Literal["cases", "events"]
    top: int | None


class EstimatorKeywords(Keywords, total=False):
    """The parameters of `PdfaEstimator`, with those that say how to learn."""

    counts: bool | None
    clean: bool
    untimed: bool
    method: Literal["adact", "paper"]
    maxStates: int | None
    delta: float | None


class _PdfaParams(Params, DefaultParamsWritable):
    traceCol = _param("traceCol", "a column with an array of events in each row")
    caseCol = _param("caseCol", "in a table of events, the column that names the case")
    eventCol = _param("eventCol", "in a table of events, the column that names the event")
    timeCol = _param("timeCol", "in a table of events, the column that orders them")
    timeZone = _param("timeZone", "the zone of times that name none, such as Europe/Berlin; or none")
    daysOff = _param(
        "daysOff", ("weekdays, countries and dates that do not count in waits; or none"), _to_names
    )
    casesWhere = _param("casesWhere", "an SQL condition: only cases with a row that meets it are read")
    distinctCol = _param("distinctCol", "the id of a row, so that one that was delivered twice counts once")
    attributeCols = _param("attributeCols", "columns whose values may be unusual for an event", _to_names)
    outputPrefix = _param("outputPrefix", "put before the name of each column that transform adds")
    falseAlarmRate = _param(
        "falseAlarmRate", "the share of normal traces that may be flagged", TypeConverters.toFloat
    )
    running = _param("running", "whether traces may have more events to come", TypeConverters.toBoolean)
    keep = _param("keep", "columns of the input to add to the rows of the result", _to_names)
    rows = _param("rows", "cases, or events for a row for each event")
    top = _param("top", "give only this many of the worst traces, worst first", TypeConverters.toInt)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(outputPrefix="", running=False)
        self.setParams(**params)

    def setParams(self, **params: Any) -> Any:
        if unknown := [name for name in params if not self.hasParam(name)]:
            known = ", ".join(param.name for param in self.params)
            raise InputError(f'{type(self).__name__} has no parameter "{unknown[0]}". It has: {known}.')
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def _given(self, **names: Param[Any]) -> dict[str, Any]:
        return {option: self.getOrDefault(param) for option, param in names.items() if self.isSet(param)}

    def _columns(self) -> dict[str, Any]:
        roles = self._given(trace=self.traceCol, case=self.caseCol, event=self.eventCol, time=self.timeCol)
        clock = self._given(time_zone=self.timeZone, days_off=self.daysOff)
        return (
            roles
            | clock
            | self._given(
                cases_where=self.casesWhere, distinct=self.distinctCol, attributes=self.attributeCols
            )
        )


class PdfaModel(_PdfaParams, Model, DefaultParamsReadable["PdfaModel"]):
    """Scores traces with its `pdfa`, which is what `pdfa_spark.learn` and `pdfa_spark.load` return.

    Rows that hold a trace each keep their columns and gain those of `score`; they may be a stream. A table of
    events becomes one row for each case. With `top`, `rows="events"`, `casesWhere` or `distinctCol`, the
    result is that of `score`.
    """

    def __init__(self, pdfa: Pdfa | None = None, **params: Unpack[Keywords]) -> None:
        super().__init__(**params)
        self.pdfa = pdfa

    def _transform(self, dataset: DataFrame) -> DataFrame:
        if self.pdfa is None:
            raise InputError(
                "This PdfaModel has no automaton. Fit a PdfaEstimator, or pass it a loaded model."
            )
        rate, running = self._given(rate=self.falseAlarmRate).get("rate"), self.getOrDefault(self.running)
        judge, prefix = judge_for(self.pdfa, rate, running), self.getOrDefault(self.outputPrefix)
        shape, reading = self._given(keep=self.keep, rows=self.rows, top=self.top), self.pdfa.reading
        rows = shape.get("rows", "cases")
        keeps_every_row = rows == "cases" and not any(
            map(self.isSet, (self.top, self.casesWhere, self.distinctCol))
        )
        if keeps_every_row and (column := self._trace_column(dataset, reading)):
            # As in `score`, windows apply only if the model itself was learned from a column of traces.
            cutting = (
                Cutting.parse(None, reading.window, reading.stride, None) if reading.trace else Cutting()
            )
            asked = self._columns().get("attributes")
            attributes = attribute_columns(dataset.columns, "The DataFrame", asked, reading.attributes)
            check_learned(attributes, reading.attributes)
            return _with_scores(dataset, column, attributes, judge, cutting, prefix, Privacy(reading))
        if dataset.isStreaming and not keeps_every_row:
            raise InputError(
                "A stream gets one verdict for each of its rows. "
                "Leave out top, rows, casesWhere and distinctCol."
            )
        if dataset.isStreaming:
            raise InputError(
                "A stream needs one finished trace a row. Name its array column with traceCol. "
                "For a stream of events, use pdfa.score_stream."
            )
        scores = self.pdfa.score(dataset, false_alarm_rate=rate, running=running, **shape, **self._columns())
        own = Layout(rows, added=judge.columns).own_schema.names
        return scores.toDF("case", *(prefix + name for name in own[1:]), *scores.columns[len(own) :])

    def _trace_column(self, dataset: DataFrame, reading: Reading) -> str | None:
        """Find the column of arrays that `score` would read as traces, or None if there is none."""
        arrays = [field.name for field in dataset.schema if isinstance(field.dataType, T.ArrayType)]
        kinds = {name: pa.list_(pa.string()) if name in arrays else pa.string() for name in dataset.columns}
        finder = RoleFinder(
            pa.schema(kinds).empty_table(), "The DataFrame", parse_options(self._columns()), reading
        )
        return next(
            (field.column for field in finder.find(needs_case=False).trace if field.column in arrays), None
        )

    def write(self) -> "_ModelWriter":
        return _ModelWriter(self)

    @classmethod
    def read(cls) -> "_ModelReader":
        return _ModelReader(cls)


class PdfaEstimator(_PdfaParams, Estimator[PdfaModel], DefaultParamsReadable["PdfaEstimator"]):
    """Learns a PDFA from a column of traces or from a table of events. Usual names need no parameter."""

    counts = _param("counts", "learn how often events come; unset, where it pays", TypeConverters.toBoolean)
    clean = _param("clean", "leave out the cases that audit flags", TypeConverters.toBoolean)
    untimed = _param("untimed", "use times only to sort events", TypeConverters.toBoolean)
    method = _param("method", "adact or paper")
    maxStates = _param("maxStates", "the most safe states to learn", TypeConverters.toInt)
    delta = _param("delta", "the chance of failure that the paper's method allows", TypeConverters.toFloat)

    def __init__(self, **params: Unpack[EstimatorKeywords]) -> None:
        super().__init__(**params)

    def _fit(self, dataset: DataFrame) -> PdfaModel:
        settings = self._given(
            counts=self.counts,
            clean=self.clean,
            untimed=self.untimed,
            method=self.method,
            max_states=self.maxStates,
            delta=self.delta,
        )
        model = PdfaModel(learn(dataset, **settings, **self._columns()))
        return self._copyValues(model._resetUid(self.uid))


def _added_columns(
    columns: Sequence[str], has_windows: bool, of_detectors: pa.Schema, prefix: str
) -> list[pa.Field]:
    """List the fields of `score` to add to rows that have `columns`. Their names do not have `prefix` yet."""
    taken = {name.lower(): name for name in columns}
    for name in _VERDICT:
        if clash := taken.get((prefix + name).lower()):
            raise InputError(f'The column "{clash}" is there already. Rename it, or set outputPrefix.')
    fields = [CASE_SCHEMA.field(name) for name in (*_VERDICT, *_DETAILS)]
    fields += of_detectors
    if has_windows:
        fields.append(pa.field("window", pa.int64()))
    return [field for field in fields if (prefix + field.name).lower() not in taken]


def _with_scores(
    dataset: DataFrame,
    column: str,
    attributes: Sequence[str],
    judge: Judge,
    cutting: Cutting,
    prefix: str,
    privacy: Privacy,
) -> DataFrame:
    fields = _added_columns(dataset.columns, bool(cutting), judge.columns, prefix)
    own_names = {name: spelled(name, dataset.columns) for name in attributes}
    added = pa.schema(field.with_name(prefix + field.name) for field in fields)

    def score_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in filter(len, batches):
            traces = rows[column]
            kinds = privacy.masked_events(encode(traces.flatten()).distinct())
            if traces.null_count or kinds.missing().any():
                raise InputError(
                    f'The column "{column}" lacks a trace or an event. Filter such rows out first.'
                )
            offsets = offsets_of(np.asarray(pc.list_value_length(traces)))
            batch = Batch(kinds.names, np.array(kinds.codes, np.int32), offsets, np.ones(len(rows), np.int64))
            values = {
                name: read_trace_values(rows[own], name, batch.lengths, privacy)
                for name, own in own_names.items()
            }
            batch = replace(batch, attributes=values)
            scores = score_worst_windows(judge, batch, cutting) if cutting else score_batch(judge, batch)
            scores = scores.select([field.name for field in fields])
            yield pa.record_batch([*rows.columns, *scores.columns], names=rows.schema.names + added.names)

    return dataset.mapInArrow(score_rows, T.StructType([*dataset.schema, *from_arrow_schema(added)]))


# Spark writes and reads the model's JSON, so that a path means the same as for any other stage.
class _ModelWriter(DefaultParamsWriter):
    instance: Any

    def saveImpl(self, path: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.instance.pdfa.save(local_url(file := Path(folder, "model.json")))
            rows = self.sparkSession.createDataFrame([(file.read_text().strip(),)], "value string")
        rows.coalesce(1).write.text(f"{path}/data")
        super().saveImpl(path)


class _ModelReader(DefaultParamsReader[Any]):
    def load(self, path: str) -> PdfaModel:
        model: PdfaModel = super().load(path)
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "model.json")).write_text(
                self.sparkSession.read.text(f"{path}/data").collect()[0][0]
            )
            model.pdfa = load(local_url(file))
        return model
