"""Starting the query that scores a stream."""

import os
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.streaming import StreamingQuery

from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, check_writable
from pdfa_spark.engines.choice import is_spark_frame
from pdfa_spark.incremental.carried.clock import timeout_for
from pdfa_spark.incremental.carried.run import open_state
from pdfa_spark.incremental.streams.collecting import prepare
from pdfa_spark.incremental.streams.scorer import OnSummary, Scorer, Sink
from pdfa_spark.inputs.columns.names import listed_names
from pdfa_spark.inputs.options import Columns, Duration, parse_duration, parse_options
from pdfa_spark.model.record import Model
from pdfa_spark.scoring.layout import Layout
from pdfa_spark.storage.manifest import read_manifest
from pdfa_spark.training.calibrating import judge_for

OUTPUT_FORMATS = ("parquet", "csv", "jsonl")
NOT_FOR_STREAMS = ("now", "complete", "cases_where")
HEARTBEAT_INTERVAL = 10.0  # seconds; each micro-batch judges every open case, even if nothing arrived


def score_stream(
    model: Model,
    stream: DataFrame,
    *,
    state: PathLike,
    checkpoint: PathLike,
    output: PathLike | None = None,
    output_format: str = "parquet",
    sink: Sink | None = None,
    on_summary: OnSummary | None = None,
    accepted_from: PathLike | None = None,
    interval: Duration = None,
    available_now: bool = False,
    heartbeat: bool = False,
    lateness: Duration = None,
    timeout: Duration = None,
    false_alarm_rate: float | None = None,
    only_anomalies: bool = False,
    rows: str = "cases",
    keep: Columns = None,
    engine: str = "auto",
    **options: Any,
) -> StreamingQuery:
    """Start a query that scores raw events, and return it. See `docs/reference/streaming.md`.

    The rows of each micro-batch go to a file of their own in `output`, or to `sink(rows, number)`, or both.
    """
    _check_stream(stream, engine, options)
    _check_outputs(state, checkpoint, output, output_format, sink)
    trigger = _trigger(parse_duration(interval, "interval") or 0.0, available_now, heartbeat)
    timeout_for(timeout, None, None)  # a wrong one is refused here, and not in the first micro-batch
    if accepted_from is not None:
        read_manifest(accepted_from)  # and so is a path that holds no model
    scorer = Scorer(
        model=model,
        judge=judge_for(model, false_alarm_rate, False),
        layout=Layout(rows, only_anomalies),
        options=parse_options(options),
        keep=listed_names(keep),
        state=state,
        checkpoint=checkpoint,
        output=output,
        output_format=output_format,
        sink=sink,
        on_summary=on_summary,
        accepted_from=accepted_from,
        timeout=timeout,
        lateness=parse_duration(lateness, "lateness") or 0.0,
        is_on_spark=engine == "spark",
    )
    writer = prepare(stream, heartbeat).writeStream.option("checkpointLocation", os.fspath(checkpoint))
    return writer.foreachBatch(scorer).trigger(**trigger).start()


def _check_stream(stream: DataFrame, engine: str, options: dict[str, Any]) -> None:
    if not (is_spark_frame(stream) and stream.isStreaming):
        raise InputError("score_stream takes a DataFrame from spark.readStream. For other data, use score.")
    if ".connect." in type(stream).__module__:
        raise InputError("A stream cannot be scored through Spark Connect. Run it with spark-submit.")
    if engine not in ("auto", "embedded", "spark"):
        raise InputError(f'There is no engine "{engine}". Choose auto, embedded or spark.')
    for name in NOT_FOR_STREAMS:
        if options.get(name):
            raise InputError(f"A stream has no end, so leave out --{name.replace('_', '-')}.")


def _check_outputs(
    state: PathLike, checkpoint: PathLike, output: PathLike | None, output_format: str, sink: Sink | None
) -> None:
    if output is None and sink is None:
        raise InputError("Give an output folder or a sink function, or the verdicts would go nowhere.")
    if output_format not in OUTPUT_FORMATS:
        raise InputError(f'--output-format cannot be "{output_format}". Give {", ".join(OUTPUT_FORMATS)}.')
    if output is not None:
        check_writable(os.path.join(output, "batch"))
    with open_state(state, "score", [checkpoint, *filter(None, [output])]):
        pass


def _trigger(interval: float, available_now: bool, heartbeat: bool) -> dict[str, Any]:
    if available_now and (interval or heartbeat):
        raise InputError("--available-now stops when all is read, so it takes no --interval or --heartbeat.")
    if available_now:
        return {"availableNow": True}
    seconds = interval or (HEARTBEAT_INTERVAL if heartbeat else 0)
    return {"processingTime": f"{round(seconds * 1000)} milliseconds"}
