"""A real PostgreSQL on loopback, for `make databases`."""

import glob
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.s3 import free_ports

PASSWORD = "t0p@se/cr?et:%zz#kw"  # with every character that a URL should have had escaped


def pytest_ignore_collect(collection_path):
    return (
        True if collection_path.name == "test_postgres.py" and not os.environ.get("PDFA_DATABASES") else None
    )


@dataclass
class Postgres:
    programs: Path
    port: int
    log: Path  # with every statement

    @property
    def url(self):
        return f"postgresql://reader:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def run(self, sql):
        """Run `sql` as the owner, through the server's own client. Gives the rows that it prints."""
        command = [self.programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-U", "owner"]
        done = subprocess.run(
            [*command, "-p", str(self.port), "postgres"], input=sql, capture_output=True, text=True
        )
        assert not done.returncode, done.stderr
        return [line.split("|") for line in done.stdout.splitlines()]


@pytest.fixture(scope="session")
def postgres():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if not found:
        pytest.skip("PostgreSQL (initdb) is not on PATH")
    programs, [port] = Path(found).resolve().parent, free_ports(1)
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        call("initdb", "-U", "owner", "-E", "UTF8", "--locale=C", "--no-sync", "-A", "trust")
        rules = "host all owner 127.0.0.1/32 trust\nhost all reader 127.0.0.1/32 scram-sha-256\n"
        Path(folder, "data", "pg_hba.conf").write_text(rules)
        settings = f"port={port} listen_addresses=127.0.0.1 unix_socket_directories= fsync=off"
        settings += " TimeZone=Asia/Tokyo log_statement=all"
        call("pg_ctl", "start", "-l", "log", "-o", " ".join(f"-c {each}" for each in settings.split()))
        try:
            server = Postgres(programs, port, Path(folder, "log"))
            server.run(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
            yield server
        finally:
            call("pg_ctl", "stop", "-m", "immediate")
