"""The JVM that Hadoop runs in: Spark's own on the driver, and a small one beside each Python worker.

Spark gives a Python worker no way to call its executor's JVM. So the first time that a worker opens a Hadoop
path it starts a JVM with the executor's jars and the driver's settings, which ends when the worker does.
"""

import os
import shlex
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any
from xml.etree import ElementTree

_WORKER_OPTIONS = ("-Xmx512m", "-XX:+UseSerialGC")
_ERRORS = {"FileNotFoundException": FileNotFoundError, "FileAlreadyExistsException": FileExistsError}
_starting = threading.Lock()


@dataclass(frozen=True)
class Launch:
    """What a Python worker needs to open paths as the driver does."""

    settings: tuple[tuple[str, str], ...]  # Hadoop's, where they are not its defaults
    class_path: str
    properties: tuple[str, ...]  # such as -Djavax.net.ssl.trustStore=...
    user: str


class Hadoop:
    """A JVM and Hadoop's settings in it. Unpickled in a Python worker, it has that worker's JVM."""

    def __init__(self, jvm: Any, configuration: Any) -> None:
        self.jvm, self.configuration = jvm, configuration

    def java(self, name: str) -> Any:
        """Look up a Java class by its full name."""
        return _java_class(self.jvm, name)

    def knows(self, scheme: str) -> bool:
        """Whether this Spark has the jar for URLs such as `scheme://`."""
        from py4j.protocol import Py4JJavaError

        try:
            self.java("org.apache.hadoop.fs.FileSystem").getFileSystemClass(scheme, self.configuration)
        except Py4JJavaError:
            return False
        return True

    @cached_property
    def launch(self) -> Launch:
        text = self.java("java.io.StringWriter")()
        self.configuration.writeXml(text)
        settings = tuple(
            (each.findtext("name", ""), each.findtext("value", ""))
            for each in ElementTree.fromstring(text.toString())
            if not each.findtext("source", "").endswith("-default.xml")
        )
        of_spark = dict(settings)  # a session's Hadoop settings include Spark's own
        options = shlex.split(of_spark.get("spark.executor.extraJavaOptions", ""))
        return Launch(
            settings,
            of_spark.get("spark.executor.extraClassPath", ""),
            tuple(option for option in options if option.startswith("-D")),
            self.java("org.apache.hadoop.security.UserGroupInformation").getCurrentUser().getShortUserName(),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _revived, (self.launch,)


def of_driver() -> Hadoop | None:
    """Return Hadoop with the driver's current settings. None without Spark, or with Connect."""
    if (jvm := _driver_jvm()) is None:
        return None
    from pyspark.sql import SparkSession

    if session := SparkSession._activeSession or SparkSession._instantiatedSession:
        return Hadoop(jvm, session._jsparkSession.sessionState().newHadoopConf())
    settings = _java_class(jvm, "org.apache.spark.SparkConf")()
    return Hadoop(
        jvm, _java_class(jvm, "org.apache.spark.deploy.SparkHadoopUtil").get().newConfiguration(settings)
    )


def default_is_local() -> bool:
    """Whether a path with no scheme is on this machine. It is, unless `fs.defaultFS` says otherwise."""
    if _driver_jvm() is None:
        return True
    return _default_of(sys.modules["pyspark"].SparkContext._active_spark_context).startswith("file:")


@lru_cache(maxsize=1)
def _default_of(context: object) -> str:
    """Read `fs.defaultFS` once for each Spark, so that local files can be written after it has died."""
    hadoop = of_driver()
    return hadoop.configuration.get("fs.defaultFS") if hadoop else "file:"


def is_submitted() -> bool:
    """Whether this process runs under `spark-submit`, whose JVM is already there."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _driver_jvm() -> Any:
    if is_submitted():
        from pyspark import SparkContext

        SparkContext._ensure_initialized()  # connects to that JVM, and starts no Spark
        return SparkContext._jvm
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    return context._jvm if context and context._active_spark_context else None


@cache
def _java_class(jvm: Any, name: str) -> Any:
    return getattr(jvm, name)


@cache
def _revived(launch: Launch) -> Hadoop:
    """Rebuild `Hadoop` in the process that unpickles it, which may also be the driver."""
    from pyspark import TaskContext

    if TaskContext.get() is None and (hadoop := of_driver()):
        return hadoop
    with _starting:
        jvm = _worker_jvm(launch.class_path, launch.properties, launch.user)
    configuration = _java_class(jvm, "org.apache.hadoop.conf.Configuration")()
    for name, value in launch.settings:
        configuration.set(name, value)
    _java_class(jvm, "org.apache.hadoop.security.UserGroupInformation").setConfiguration(configuration)
    hadoop = Hadoop(jvm, configuration)
    hadoop.launch = launch
    return hadoop


@cache
def _worker_jvm(extra_class_path: str, properties: tuple[str, ...], user: str) -> Any:
    from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
    from pyspark import SparkFiles

    class_path = [
        extra_class_path,
        os.environ.get("CLASSPATH"),  # YARN gives an executor its jars this way
        os.path.join(os.environ.get("SPARK_HOME", "."), "jars", "*"),
        os.environ.get("SPARK_DIST_CLASSPATH"),
        os.path.join(SparkFiles.getRootDirectory(), "*"),  # those of --jars and --packages
    ]
    try:
        port, token = launch_gateway(  # it listens on loopback, for callers that have the token
            jarpath=".",
            classpath=os.pathsep.join(filter(None, class_path)),
            javaopts=[*_WORKER_OPTIONS, f"-DHADOOP_USER_NAME={user}", *properties],
            java_path=None,  # that of JAVA_HOME, or else of the PATH
            die_on_exit=True,
            enable_auth=True,
        )
    except (OSError, ValueError) as error:
        raise OSError(
            "An executor could not start Java to open a Hadoop path. Set JAVA_HOME and SPARK_HOME with "
            "spark.executorEnv, or read the data with Spark and pass the DataFrame."
        ) from error
    return JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token)).jvm


@contextmanager
def java_errors() -> Iterator[None]:
    """Raise what Java throws as the `OSError` that any other file system would."""
    try:
        yield
    except Exception as error:
        # pyspark wraps some of Java's exceptions in its own.
        thrown = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
        if thrown is None:
            raise
        name, _, message = thrown.toString().splitlines()[0].partition(": ")
        name = name.rpartition(".")[2]
        raise _ERRORS.get(name, OSError)(f"{message} ({name})") from error
