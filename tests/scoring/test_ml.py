import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import RegexTokenizer, VectorAssembler
from pyspark.sql import functions as F

from pdfa_spark import InputError, learn
from pdfa_spark.detectors.counts.detector import CountsDetector
from pdfa_spark.ml import PdfaEstimator, PdfaModel

TRACES = {"good": "open pay pack ship", "bad": "open pay ship", "empty": ""}
VERDICTS = [("good", False, 2, "pay"), ("bad", True, 3, "ship"), ("empty", True, 1, "<end>")]


def assert_verdicts(spark, scored):
    expected = spark.createDataFrame(VERDICTS, "case string, anomaly boolean, position long, event string")
    assert_df_equality(scored.select(expected.columns), expected, ignore_row_order=True, ignore_nullable=True)


@pytest.fixture
def traces(spark):
    rows = [(case, text.split()) for case, text in TRACES.items()]
    return spark.createDataFrame(rows, "case string, events array<string>")


def test_a_pipeline_is_fitted_saved_and_loaded(spark, tmp_path):
    texts = [("open pay pack ship",)] * 750 + [("open cancel",)] * 250
    stages = [
        RegexTokenizer(inputCol="text", outputCol="steps"),
        PdfaEstimator(traceCol="steps", counts=True, falseAlarmRate=0.01),
        VectorAssembler(inputCols=["log_prob", "surprise"], outputCol="features"),
    ]
    fitted = Pipeline(stages=stages).fit(spark.createDataFrame(texts, "text string"))
    fitted.save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    model = loaded.stages[1]
    assert (model.uid, model.getOrDefault("falseAlarmRate")) == (stages[1].uid, 0.01)
    assert model.pdfa.part(CountsDetector) is not None
    scored = loaded.transform(spark.createDataFrame(list(TRACES.items()), "case string, text string"))
    assert scored.columns[:4] == ["case", "text", "steps", "length"]
    assert_verdicts(spark, scored)


def test_an_estimator_is_saved_and_overwritten_only_on_request(spark, tmp_path):
    path = str(tmp_path / "estimator")
    PdfaEstimator(maxStates=5).save(path)
    with pytest.raises(Exception, match="already exists"):
        PdfaEstimator(maxStates=6).save(path)
    PdfaEstimator(maxStates=7).write().overwrite().save(path)
    assert PdfaEstimator.load(path).getOrDefault("maxStates") == 7


def test_a_stream_of_finished_traces_is_scored(spark, orders, traces, tmp_path):
    traces.write.parquet(str(tmp_path / "arrivals"))
    stream = spark.readStream.schema(traces.schema).parquet(str(tmp_path / "arrivals"))
    sink = PdfaModel(orders).transform(stream).writeStream.format("memory").queryName("streamed_verdicts")
    sink.option("checkpointLocation", str(tmp_path / "checkpoint")).trigger(
        availableNow=True
    ).start().awaitTermination()
    assert_verdicts(spark, spark.table("streamed_verdicts"))
    with pytest.raises(InputError, match="one finished trace a row"):
        PdfaModel(orders).transform(stream.select("case", F.explode("events").alias("event")))


def test_a_table_of_events_becomes_a_row_for_each_case(spark, orders):
    rows = [
        (case, event, at, ["a tag"]) for case, text in TRACES.items() for at, event in enumerate(text.split())
    ]
    events = spark.createDataFrame(rows[::-1], "job string, what string, tick long, tags array<string>")
    scored = PdfaModel(orders, caseCol="job", eventCol="what", timeCol="tick").transform(events)
    assert sorted(scored.select("case", "anomaly", "position", "event").collect()) == sorted(VERDICTS[:2])


def test_other_columns_pass_through_and_are_never_replaced(spark, orders, traces):
    wide = traces.withColumns({"length": F.lit(7), "at": F.to_timestamp(F.lit("2024-03-01 12:00:00"))})
    wide = VectorAssembler(inputCols=["length"], outputCol="vector").transform(wide)
    with pytest.raises(InputError, match='"length" is there already'):
        PdfaModel(orders).transform(wide)
    scored = PdfaModel(orders, outputPrefix="pdfa_").transform(wide)
    assert_df_equality(scored.select(wide.columns), wide, ignore_nullable=True, ignore_metadata=True)
    assert "pdfa_anomaly" in scored.columns


def test_wrong_parameters_are_named(spark, orders, traces):
    with pytest.raises(InputError, match='no parameter "inputColumn"'):
        PdfaEstimator(inputColumn="events")
    with pytest.raises(InputError, match="Its columns are: case, events"):
        PdfaModel(orders, traceCol="steps").transform(traces)


def test_score_and_predict_give_lazy_frames(spark, orders, traces):
    assert_verdicts(spark, orders.score(traces))
    assert dict(orders.predict(traces).select("case", "next_event").collect())["empty"] == "open"


def test_numbers_are_the_same_events_as_in_learning(spark):
    numbers = spark.createDataFrame([([1.0, 2.0],)], "events array<double>")
    assert not PdfaModel(learn([[1, 2]] * 100)).transform(numbers).first().anomaly


def test_a_whole_trace_tells_whether_its_cause_is_accepted(spark):
    model, skipping = learn([list("abc")] * 500), [list("ac")]
    cause = model.check(skipping).causes[0].id
    traces = spark.createDataFrame([skipping], "events array<string>")
    (row,) = PdfaModel(model.accept(cause)).transform(traces).collect()
    assert (row.anomaly, row.cause_id, row.cause_accepted) == (True, cause, True)
