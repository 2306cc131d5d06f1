"""Running the command and Spark's programs as processes of their own."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-c", "from pdfa_spark.cli.main import main; main()"]


def spark_program(name):
    import pyspark

    return Path(pyspark.__path__[0], "bin", name)


def environment(python=sys.executable, **changes):
    """The environment of a shell in which that Python's virtual environment is active."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK_", "SPARK_"))}
    path = f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"
    quick = "-XX:TieredStopAtLevel=1"  # short-lived JVMs spend half of their time optimising
    return kept | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1", "JAVA_TOOL_OPTIONS": quick} | changes


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def call(*arguments, code=0, **options):
    options = {"env": environment(), "timeout": 360} | options
    done = subprocess.run(
        [str(argument) for argument in arguments], capture_output=True, text=True, **options
    )
    assert done.returncode == code, done.stdout[-4000:] + done.stderr[-4000:]
    return done


@contextmanager
def running(*arguments, **options):
    """A process that is stopped when the block ends. Its `stdout` has both of its streams."""
    options = {"env": environment(), "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
    with subprocess.Popen([str(argument) for argument in arguments], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def read_until(process, text):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if text in line:
            return "".join(lines)
    pytest.fail(f"it ended without saying {text!r}:\n{''.join(lines[-60:])}")


def discard_output(process):
    """Keep reading, so that a talkative server never blocks on its pipe."""
    threading.Thread(target=process.stdout.read, daemon=True).start()
