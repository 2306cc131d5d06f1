"""Writers that are interrupted, or that meet another."""

import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import pdfa_spark
from pdfa_spark import api
from pdfa_spark.core import files
from pdfa_spark.storage import swap
from pdfa_spark.storage.checkpoints import Checkpoints
from pdfa_spark.storage.store import save_model
from tests.inputs.helpers import save
from tests.lakes import checks
from tests.s3 import s3  # noqa: F401
from tests.storage.models import model_number


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    return f"{request.getfixturevalue('s3')}/{tmp_path.name}" if request.param == "s3" else str(tmp_path)


def write_parts(system, path, content):
    with files.drafting(system, path) as draft:
        files.make_folder(system, draft)
        for name in ("1", "2", "_SUCCESS"):
            files.write_new(system, f"{draft}/{name}", b"" if name == "_SUCCESS" else content)


def test_an_interrupt_at_any_rename_leaves_the_old_folder_of_parts(folder, monkeypatch):
    system, path = files.locate(f"{folder}/out")
    write_parts(system, path, b"old")
    move, moves = files.move, []

    def counted_move(*arguments):
        moves.append(arguments)
        if len(moves) == interrupted:
            raise KeyboardInterrupt
        move(*arguments)

    monkeypatch.setattr(files, "move", counted_move)
    for interrupted in range(1, 3 if system.type_name == "local" else 7):  # noqa: B007
        moves.clear()
        with pytest.raises(KeyboardInterrupt):
            write_parts(system, path, b"new")
        assert [files.read_bytes(system, f"{path}/{name}") for name in ("1", "2", "_SUCCESS")] == [
            b"old"
        ] * 2 + [b""]
        assert checks.names_in(folder) == ["out"]


@pytest.mark.parametrize(("numbered", "name"), [(False, "counter"), (True, "counter.0000000009")])
def test_no_commit_is_lost_among_many_writers(folder, numbered, name):
    counter = swap.Manifest(*files.locate(f"{folder}/counter"), numbered)

    def add_one(_):
        while True:
            seen = counter.read().text
            with suppress(swap.Conflict):
                return counter.commit(seen + b"1", seen)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(add_one, range(9)))
    assert counter.read().text == b"1" * 9
    assert checks.names_in(folder) == [name]


def test_the_lock_of_a_killed_writer_runs_out(tmp_path, monkeypatch):
    monkeypatch.setattr(swap, "LEASE_SECONDS", 0.1)
    system, path = files.locate(tmp_path / "pointer")
    files.write_new(system, files.draft_name(f"{path}.lock"), b"")
    swap.Manifest(system, path).commit(b"mine")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"mine"]


@pytest.mark.parametrize("name", ["model", "model.json"])
def test_of_two_updates_at_once_the_later_fails_and_can_be_run_again(run, tmp_path, monkeypatch, name):
    model = tmp_path / name
    pdfa_spark.learn([["a", "b"]] * 10, output=model)
    update = ["learn", save(tmp_path / "day.csv", "case,event\n1,a\n1,c\n"), "--from", model, "-o", model]

    def save_after_another_update(*arguments):
        monkeypatch.setattr(api, "save_model", save_model)
        pdfa_spark.learn([["a"]] * 100, from_model=model, output=model)
        save_model(*arguments)

    monkeypatch.setattr(api, "save_model", save_after_another_update)
    result = run(*update)
    assert result.code == 1 and "Another run wrote" in result.err
    assert pdfa_spark.load(model).summary["traces"] == 110
    assert run(*update).code == 0
    assert pdfa_spark.load(model).summary["traces"] == 111


def test_a_private_model_stays_private(tmp_path):
    save_model(model_number(1), tmp_path)
    for path in tmp_path.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o400)
    Checkpoints(tmp_path, "").save("stage", {"a": np.arange(2)})
    save_model(model_number(2), tmp_path)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o400, 0o700}
