"""A real Kafka broker in KRaft mode, which listens on loopback only."""

import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

LOOPBACK = "127.0.0.1"
PARTITIONS = 2
SETTINGS = """
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{address},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{address}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
log.dirs={folder}/topics
num.partitions={partitions}
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.enable=false
"""


def _free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)
        ]


@contextmanager
def running_broker(jars, folder):
    """Gives the broker's address. A topic is made when it is first written to."""
    port, controller_port = _free_ports(2)
    address, controller = f"{LOOPBACK}:{port}", f"{LOOPBACK}:{controller_port}"
    settings, log = folder / "server.properties", folder / "server.log"
    settings.write_text(
        SETTINGS.format(address=address, controller=controller, folder=folder, partitions=PARTITIONS)
    )
    java = ["java", "-Xmx512m", "-cp", ":".join(map(str, jars))]
    storage = ["kafka.tools.StorageTool", "format", "--cluster-id", "cGRmYS1zcGFyay10ZXN0cw", "-c", settings]
    subprocess.run([*java, *storage], check=True, capture_output=True, cwd=folder)
    with log.open("w") as output:
        process = subprocess.Popen([*java, "kafka.Kafka", settings], stdout=output, stderr=output, cwd=folder)
    try:
        deadline = time.monotonic() + 120
        while not _is_listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield address
    finally:
        process.kill()
        process.wait()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0
