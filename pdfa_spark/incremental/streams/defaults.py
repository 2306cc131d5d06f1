"""Safe options for the sources of a stream. They go into Spark's plan, since the user has opened them."""

from py4j.java_gateway import JavaObject, JVMView
from pyspark.sql import DataFrame

KAFKA_DEFAULTS = {
    "kafka.isolation.level": "read_committed",  # Kafka would also give the messages of aborted transactions
    "maxOffsetsPerTrigger": "1000000",  # Spark would take a whole backlog at once
}
FILE_DEFAULTS = {"maxFileAge": "36500d"}  # Spark would ignore a file that is a week older than the newest


def with_defaults(stream: DataFrame) -> DataFrame:
    """Give each source the defaults that it does not set itself, whatever has been made of its rows since."""
    session = stream.sparkSession
    jvm: JVMView = session._jvm

    def rebuilt(plan: JavaObject) -> JavaObject:
        if _is_kafka(plan):
            options = _over(KAFKA_DEFAULTS, dict(plan.extraOptions().asCaseSensitiveMap()))
            return _copy(
                plan, plan.extraOptions(), jvm.org.apache.spark.sql.util.CaseInsensitiveStringMap(options)
            )
        if plan.nodeName() == "StreamingRelation" and plan.sourceName().startswith("FileSource"):
            source = plan.dataSource()
            own = {pair._1(): pair._2() for pair in _items(source.options().toList())}
            options = jvm.PythonUtils.toScalaMap(_over(FILE_DEFAULTS, own))
            return _copy(plan, source, _copy(source, source.options(), options))
        return plan.withNewChildren(jvm.PythonUtils.toSeq(list(map(rebuilt, _items(plan.children())))))

    datasets = getattr(jvm, stream._jdf.getClass().getName())  # its package differs between versions of Spark
    return DataFrame(datasets.ofRows(session._jsparkSession, rebuilt(_plan_of(stream))), session)


def reads_kafka(stream: DataFrame) -> bool:
    return any(map(_is_kafka, _items(_plan_of(stream).collectLeaves())))


def _over(defaults: dict[str, str], own: dict[str, str]) -> dict[str, str]:
    """Merge options, whose names may be in any case."""
    given = set(map(str.lower, own))
    return own | {name: value for name, value in defaults.items() if name.lower() not in given}


def _is_kafka(plan: JavaObject) -> bool:
    return plan.nodeName() == "StreamingRelationV2" and "kafka" in plan.sourceName().lower()


def _plan_of(stream: DataFrame) -> JavaObject:
    return stream._jdf.queryExecution().analyzed()


def _copy(record: JavaObject, old: JavaObject, new: JavaObject) -> JavaObject:
    """Copy a Scala case class, with `new` in the field that holds `old`."""
    fields = (record.productElement(number) for number in range(record.productArity()))
    return record.copy(*(new if old.equals(field) else field for field in fields))


def _items(sequence: JavaObject) -> list[JavaObject]:
    return [sequence.apply(number) for number in range(sequence.size())]
