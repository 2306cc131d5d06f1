"""A manifest outlives a kill, an error and a rival at every file operation, on any kind of store."""

import errno
import itertools
import json
import os
from contextlib import suppress

import pytest

from pdfa_spark import InputError
from pdfa_spark.core import files
from pdfa_spark.storage.open_cases import StateFolder
from pdfa_spark.storage.store import load_model, revision_of, save_model
from pdfa_spark.storage.swap import Conflict, Manifest
from tests.storage.models import assert_same_model, model_number
from tests.storage.stores import Store


@pytest.fixture(params=[True, False], ids=["atomic", "copying"])
def store(request, tmp_path, monkeypatch):
    return Store(tmp_path / "store", request.param, monkeypatch)


@pytest.fixture(params=[True, False], ids=["numbered", "plain"])
def manifest(request, store):
    (store.root / "list.json").write_text('["start"]')
    return Manifest(*files.locate(store.url("list.json")), numbered=request.param)


def items(manifest):
    return json.loads(manifest.read().text)


def append(manifest, item):
    seen = manifest.read().text
    manifest.commit(json.dumps([*json.loads(seen), item]).encode(), seen)


def at_change(store, number, action):
    """Do `action` just before the store's change of that number."""
    changes = itertools.count()
    store.before_change = lambda: next(changes) == number and action()


def test_two_kills_in_a_row_lose_no_commit(store, manifest):
    for first in store.remains_of(lambda: append(manifest, "a")):
        store.restore(first)
        assert (before := items(manifest)) in (["start"], ["start", "a"])
        for second in store.remains_of(lambda: append(manifest, "b")):
            store.restore(second)
            assert items(manifest) in (before, [*before, "b"])
        assert items(manifest) == [*before, "b"] and len(store.contents()) == 1


def test_an_error_at_any_operation_loses_no_commit(store, manifest):
    def fail():
        raise OSError("the store is away")

    start = store.contents()
    for number in range(20):
        store.restore(start)
        at_change(store, number, fail)
        try:
            append(manifest, "a")
        except OSError:
            assert items(manifest) in (["start"], ["start", "a"])
        else:
            assert items(manifest) == ["start", "a"]


def test_a_rival_that_takes_the_lock_of_a_stalled_writer_keeps_its_commit(store, manifest):
    """Up to its rename, which it must make within the lease if that is a copy."""
    start, outcomes = store.contents(), set()
    for number in range(20 if store.atomic else 6):
        store.restore(start)
        done = ["start"]

        def write(item, done=done):
            with suppress(OSError):
                append(manifest, item)
                done.append(item)

        at_change(store, number, lambda: write("rival"))
        write("stalled")
        assert sorted(items(manifest)) == sorted(done)
        outcomes.add(len(done))
    assert 1 not in outcomes


@pytest.mark.parametrize("name", ["model", "model.json"])
def test_a_killed_save_leaves_the_old_model_or_the_new_one(store, name):
    models, path = [model_number(seed) for seed in range(3)], store.url(name)
    save_model(models[0], path)
    remains, seeds = store.remains_of(lambda: save_model(models[1], path)), []
    # Tables that no manifest names yet, or any longer, are all alike.
    by_top = {str([each for each in left.items() if "tables-" not in str(each[0])]): left for left in remains}
    for left in by_top.values():
        store.restore(left)
        found = load_model(path)
        seeds.append(found.settings["seed"])
        assert_same_model(found, models[seeds[-1]])
        save_model(models[2], path, replaces=revision_of(path))
        assert_same_model(load_model(path), models[2])
        names = [each.name for each in store.contents() if "tables-" not in str(each)]
        assert [name for name in names if ".trial." not in name] == ["model.json"]
    assert seeds == sorted(seeds) and set(seeds) == {0, 1}


def test_of_two_first_runs_on_a_state_the_second_is_refused(store):
    first, second = StateFolder.open(store.url("state")), StateFolder.open(store.url("state"))
    copy = first.write_model(model_number(1))
    second.write_model(model_number(2))
    first.commit({"by": "first"}, [copy])
    with pytest.raises(Conflict):
        second.commit({"by": "second"}, [])
    state = StateFolder.open(store.url("state"))
    assert state.manifest() == {"by": "first"}
    assert_same_model(state.read_model(copy), model_number(1))


@pytest.mark.parametrize(
    "damage", [os.remove, lambda path: os.truncate(path, 0), lambda path: os.truncate(path, 9)]
)
def test_a_state_that_has_lost_its_manifest_is_not_taken_for_new(tmp_path, damage):
    state = StateFolder.open(tmp_path)
    state.commit({}, [state.write_model(model_number(1))])
    damage(tmp_path / "_state.0000000001.json")
    with pytest.raises(InputError, match="is damaged"):
        StateFolder.open(tmp_path)


def test_a_mount_that_refuses_modes_owners_and_syncs_is_written_again(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    for name in "chmod", "chown", "fsync":
        monkeypatch.setattr(os, name, refuse)
    for seed in 1, 2:
        save_model(model_number(seed), tmp_path / "model")
        files.write_atomically(tmp_path / "page.html", bytes([seed]))
        state = StateFolder.open(tmp_path / "state")
        state.commit({"run": seed}, [state.write_model(model_number(seed))])
    assert_same_model(load_model(tmp_path / "model"), model_number(2))
    assert (tmp_path / "page.html").read_bytes() == b"\2"
    assert StateFolder.open(tmp_path / "state").manifest() == {"run": 2}
