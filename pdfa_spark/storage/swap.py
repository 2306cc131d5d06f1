"""Commit a small JSON file, a manifest, so that no kill and no other writer can lose it, on any file system.

No step removes the only copy. Beside its plain name a manifest has numbered ones, as in a Delta log, and
readers take the first copy that is whole. So a store needs no atomic rename.

- A `numbered` manifest is committed by writing the next number. Its plain name counts as number 0.
- Any other lives under its plain name, where other programs read it. A store that cannot replace that in one
  step keeps the old content under the next number meanwhile.
"""

import json
import posixpath
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow.fs as pafs

from pdfa_spark.core import files

# A lock is held for one small write. A claim that stays this long was left by a writer that was killed.
LEASE_SECONDS = 30.0
_LONGEST_PAUSE = 2.0


class Conflict(OSError):
    """Another writer came first. Nothing was written, and the same call can be made again."""


class Revision(NamedTuple):
    path: str  # the file that holds it
    text: bytes = b""  # empty if nothing has been committed

    @property
    def is_whole(self) -> bool:
        try:
            json.loads(self.text)
        except ValueError:
            return False
        return True


@dataclass(frozen=True)
class Manifest:
    system: pafs.FileSystem
    path: str  # its plain name
    numbered: bool = False

    def read(self) -> Revision:
        """Read the last commit. If no copy is whole, this is a damaged one, or else empty."""
        earlier = None
        while True:
            seen = []
            for path in self._copies():
                with suppress(FileNotFoundError, NotADirectoryError):
                    seen.append(Revision(path, files.read_bytes(self.system, path)))
                    if seen[-1].is_whole:
                        return seen[-1]
            if seen == earlier:  # one look is not enough, since a writer may be moving it
                return seen[0] if seen else Revision(self.path)
            earlier = seen

    def commit(self, text: bytes, expected: bytes | None = None) -> None:
        """Write `text`. With `expected`, from `read`, raise `Conflict` if another writer has come between."""
        with _locked(self.system, self.path) as claim:
            numbers = self.numbers()
            copies = {self.path, *map(self._numbered_path, numbers)}
            following = self._numbered_path(max(numbers, default=0) + 1)
            target, aside = (following, None) if self.numbered else (self.path, following)
            # A writer that has stalled and lost the lock then has nothing to move into place.
            for stale in files.drafts_of(self.system, target, *copies):
                files.remove(self.system, stale)
            current = self.read()
            with files.drafting(self.system, target, aside) as draft:
                files.write_new(self.system, draft, text, like=current.path)
                has_lost_lock = files.kind_of(self.system, claim) != pafs.FileType.File
                if has_lost_lock or expected not in (None, current.text):
                    raise Conflict(
                        f"Another run wrote {self.path} while this one was working, so this one has written "
                        "nothing. Run it again."
                    )
            for outdated in copies - {target}:
                files.remove(self.system, outdated)

    def numbers(self) -> list[int]:
        """List the numbers under which it has a copy, the highest first."""
        start, ending = posixpath.basename(self._numbered_path(0)).rsplit("0" * 10, 1)
        pattern = re.compile(rf"{re.escape(start)}(\d{{10}}){re.escape(ending)}")
        found = map(pattern.fullmatch, files.names_in(self.system, posixpath.dirname(self.path)))
        return sorted((int(match[1]) for match in found if match), reverse=True)

    def _numbered_path(self, number: int) -> str:
        """Name a copy. One that only stands in for the plain name is hidden, like a draft."""
        folder, name = posixpath.split(self.path)
        stem, ending = posixpath.splitext(name if self.numbered else f".{name}")
        return posixpath.join(folder, f"{stem}.{number:010}{ending}")

    def _copies(self) -> Iterator[str]:
        """Name the files in the order in which readers try them."""
        if not self.numbered:
            yield self.path
        yield from map(self._numbered_path, self.numbers())
        if self.numbered:
            yield self.path


@contextmanager
def _locked(system: pafs.FileSystem, path: str) -> Iterator[str]:
    """Hold the lock on a path; yields the file that claims it.

    A writer puts a claim beside the path, and then lists the claims. If its own is alone it has the lock, and
    otherwise it withdraws and tries again. Of two writers, the later to list always sees the other. So this
    needs only listings that are up to date, which object stores have, and no clocks that agree.
    """
    files.make_folder(system, posixpath.dirname(path))
    first_seen: dict[str, float] = {}
    pause = 0.05
    while True:
        claim = files.draft_name(f"{path}.lock")
        try:
            files.write_new(system, claim, b"")
            rivals = set(files.drafts_of(system, f"{path}.lock")) - {claim}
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
