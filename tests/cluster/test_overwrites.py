"""Killed writers and full disks leave the old output or the new one, whole."""

import itertools
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pdfa_spark.core import files
from pdfa_spark.engines.embedded import EmbeddedEngine
from pdfa_spark.storage.outputs import write_rows
from pdfa_spark.storage.store import load_model, save_model
from tests.cluster.processes import ROOT, call
from tests.s3 import s3  # noqa: F401
from tests.storage.models import assert_same_model, model_number, snapshot

KILLS = 20


def write_scores(number, path):
    rows = pa.record_batch({"case": [str(number)] * 1000})
    write_rows(EmbeddedEngine().distribute([rows] * 5), rows.schema, path)


def overwrite_for_ever(place, variables, started):
    os.environ.update(variables)  # the fork server may be older than the S3 server
    models = [model_number(seed) for seed in range(3)]
    for number in itertools.cycle(range(3)):
        save_model(models[number], place("model"))
        save_model(models[number], place("model.json"))
        write_scores(number, place("scores.parquet"))
        started.send(None)


def check_kills(place, seconds):
    """`place` gives the path of a name. Two writers are at work, and both are killed."""
    context, chance = multiprocessing.get_context("forkserver"), random.Random(0)
    context.set_forkserver_preload(["pandas", "pytest", "pdfa_spark.storage.store"])
    for _ in range(KILLS // 2):
        pipes = [context.Pipe(duplex=False) for _ in range(2)]
        writers = [
            context.Process(target=overwrite_for_ever, args=(place, dict(os.environ), send), daemon=True)
            for _, send in pipes
        ]
        for writer in writers:
            writer.start()
        assert all(receive.poll(30) for receive, _ in pipes)
        for writer in writers:
            time.sleep(chance.uniform(0, seconds))
            writer.kill()
            writer.join()
            assert writer.exitcode == -9
            for name in ("model", "model.json"):
                found = load_model(place(name))
                assert_same_model(found, model_number(found.settings["seed"]))
            cases = pq.read_table(pa.BufferReader(files.read_bytes(*files.locate(place("scores.parquet")))))[
                "case"
            ]
            assert (len(cases), len(cases.unique())) == (5000, 1)
        for manifest in place("model/model.json"), place("model.json"):  # spares the wait for their leases
            system, path = files.locate(manifest)
            for claim in files.drafts_of(system, f"{path}.lock"):
                files.remove(system, claim)


def test_kills_during_overwrites(tmp_path):
    check_kills(tmp_path.joinpath, 0.05)


@pytest.mark.slow
def test_kills_during_overwrites_on_an_object_store(s3):  # noqa: F811
    check_kills(f"{s3}/kills/{{}}".format, 0.3)


def check_full_disks(folder, fill):
    """`fill(room)` leaves that many bytes to write in. Each try ends with the old model or the new one."""
    old, new = model_number(1), model_number(2, states=300)
    for path in (folder / "model", folder / "model.json"):
        save_model(old, path)
        before = snapshot(folder)
        for room in (int(1.5**power) for power in range(40)):
            fill(room)
            try:
                save_model(new, path)
                break
            except OSError:
                assert snapshot(folder) == before
            finally:
                fill(None)
        assert room > 1000
        assert_same_model(load_model(path), new)


def test_a_limit_on_the_size_of_files(tmp_path):
    call(sys.executable, "-m", __name__, "limit", tmp_path, cwd=ROOT)
    assert load_model(tmp_path / "model").settings == {"seed": 2}


@pytest.mark.slow
def test_a_full_disk(tmp_path):
    mounted = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-ec",
        'mount -t tmpfs -o size=2m none "$0"; "$@"',
        tmp_path,
    ]
    if subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("this system lets no process mount a small disk of its own")
    call(*mounted, sys.executable, "-m", __name__, "fill", tmp_path, cwd=ROOT)


if __name__ == "__main__":
    disk = Path(sys.argv[2])

    def limit(room):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room or resource.RLIM_INFINITY, resource.RLIM_INFINITY))

    def fill(room):
        filler.truncate(0)
        if room:
            free = os.statvfs(disk)
            os.posix_fallocate(filler.fileno(), 0, free.f_bavail * free.f_frsize - room)

    with tempfile.TemporaryFile(dir=disk) as filler:
        check_full_disks(disk, limit if sys.argv[1] == "limit" else fill)
