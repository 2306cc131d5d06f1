"""Replacing a file only if no other writer has, on any file system."""

import posixpath
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow.fs as pafs

from pdfa_spark.core import files

# A lock is held for one small write. A claim that stays this long was left by a writer that was killed.
LEASE_SECONDS = 30.0
_LONGEST_PAUSE = 2.0


class Conflict(OSError):
    """Another writer came first. Nothing was written, and the same call can be made again."""


def content_of(system: pafs.FileSystem, path: str) -> bytes:
    """Read a file, for a later `compare_and_swap`. Empty if there is no file."""
    return files.read_bytes(system, path) if files.kind_of(system, path) == pafs.FileType.File else b""


def compare_and_swap(system: pafs.FileSystem, path: str, expected: bytes, data: bytes) -> None:
    """Replace a small file with `data` if it still holds `expected`, and else raise `Conflict`."""
    with _locked(system, path) as claim, files.drafting(system, path) as draft:
        files.write_new(system, draft, data, like=path)
        has_changed = content_of(system, path) != expected
        has_lost_lock = files.kind_of(system, claim) != pafs.FileType.File
        if has_changed or has_lost_lock:
            raise Conflict(
                f"Another run wrote {path} while this one was working, so this one has written nothing. "
                "Run it again."
            )


@contextmanager
def _locked(system: pafs.FileSystem, path: str) -> Iterator[str]:
    """Hold the lock on a path; yields the file that claims it.

    A writer puts a claim beside the path, and then lists the claims. If its own is alone it has the lock, and
    otherwise it withdraws and tries again. Of two writers, the later to list always sees the other. So this
    needs only listings that are up to date, which object stores have, and no clocks that agree.
    """
    folder, name = posixpath.split(f"{path}.lock")
    files.make_folder(system, folder)
    first_seen: dict[str, float] = {}
    pause = 0.05
    while True:
        claim = files.draft_name(f"{path}.lock")
        try:
            files.write_new(system, claim, b"")
            drafts = filter(None, map(files.DRAFT.fullmatch, files.names_in(system, folder)))
            rivals = {posixpath.join(folder, draft[0]) for draft in drafts if draft[1] == name} - {claim}
            if not rivals:
                yield claim
                return
        finally:
            files.remove(system, claim)
        for rival in rivals:
            waited = time.monotonic() - first_seen.setdefault(rival, time.monotonic())
            if waited > LEASE_SECONDS or files.is_abandoned(rival):
                with suppress(FileNotFoundError):  # any other failure must end the wait
                    system.delete_file(rival)
        time.sleep(random.SystemRandom().uniform(0, pause))
        pause = min(2 * pause, _LONGEST_PAUSE)
