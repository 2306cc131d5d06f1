"""The folder of `--state`: a small manifest, and subfolders of Parquet parts that hold the open cases.

Writing the next numbered manifest is the one step that changes the state. Every name starts with an
underscore, which readers of data pass over, so that the folder is never taken for a part of an input.
"""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from pdfa_spark.core import files
from pdfa_spark.core.errors import InputError
from pdfa_spark.core.files import PathLike, shown
from pdfa_spark.engines.dataset import Dataset, Engine
from pdfa_spark.model.record import Model
from pdfa_spark.storage.guard import OutputKind, check_output
from pdfa_spark.storage.migrations import migrated_state
from pdfa_spark.storage.parquet import write_parts
from pdfa_spark.storage.store import model_as_json, model_from_json
from pdfa_spark.storage.swap import Conflict, Manifest, Revision

FORMAT, FORMAT_VERSION = "pdfa-spark state", 2
MANIFEST = "_state.json"  # the name in format 1, to which each later one adds its number
# Stands in for the manifest until the first commit, so that a state that has lost it is not taken for new.
FIRST_RUN = "_first_run"
# Held cases, hashes of the events that left, and the model from which the last `learn` started.
SUBFOLDER = re.compile(f"_(cases|left|model)-{files.STAMP}")
_READ_ROWS = 1 << 20


def _manifest_in(system: pafs.FileSystem, folder: str) -> Manifest:
    return Manifest(system, f"{folder}/{MANIFEST}", numbered=True)


def _holds_state(path: PathLike) -> bool:
    """Whether a folder holds a state, what a killed first run left of one, or nothing."""
    system, folder = files.locate(path)
    names = files.names_in(system, folder)
    if MANIFEST in names or _manifest_in(system, folder).numbers():
        return True
    return all(
        name == FIRST_RUN or SUBFOLDER.fullmatch(name) or files.DRAFT.fullmatch(name) for name in names
    )


STATE_OUTPUT = OutputKind(
    "a state",
    _holds_state,
    types=lambda name: [pafs.FileType.Directory],
    type_advice="--state names a folder of its own.",
)


@dataclass(frozen=True)
class StateFolder:
    """A state as it was when a run began."""

    name: str  # for messages
    system: pafs.FileSystem
    path: str
    revision: Revision  # of its manifest

    @staticmethod
    def open(path: PathLike, others: Sequence[PathLike] = ()) -> "StateFolder":
        """Check and open the folder. `others` are the inputs and outputs, none of which may lie in it."""
        for other in others:
            if files.lies_in(files.full_name(other), files.full_name(path)):
                raise InputError(
                    f"--state {shown(path)} would hold {shown(other)}. Give the state a folder of its own."
                )
        check_output(path, STATE_OUTPUT)
        system, within = files.locate(path)
        names = files.names_in(system, within)  # first, since a commit removes `FIRST_RUN`
        revision = _manifest_in(system, within).read()
        folder = StateFolder(shown(path), system, within, revision)
        if not revision.is_whole and FIRST_RUN not in names and not all(map(files.DRAFT.fullmatch, names)):
            cause = f"{posixpath.basename(revision.path)} is not valid JSON"
            raise folder.damaged(cause if revision.text else "its manifest is missing or empty")
        return folder

    def manifest(self) -> dict[str, Any] | None:
        """Parse the manifest into today's format. None if no run has committed."""
        if not self.revision.is_whole:
            return None
        try:
            manifest = dict(json.loads(self.revision.text))
        except (ValueError, TypeError) as error:
            raise self.damaged("its manifest has been changed") from error
        kind, version = manifest.pop("format", None), manifest.pop("format_version", None)
        if kind != FORMAT or version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"The state {self.name} has a format that this pdfa-spark cannot read. Upgrade pdfa-spark."
            )
        try:
            return migrated_state(manifest, version)
        except (KeyError, TypeError) as error:
            raise self.damaged("its manifest has been changed") from error

    def damaged(self, cause: object) -> InputError:
        return InputError(
            f"The state {self.name} is damaged: {cause}. Restore a copy, or remove it to start again "
            "without its open cases."
        )

    def check_unchanged(self) -> None:
        """Raise `Conflict` if another run has committed since this one began."""
        if _manifest_in(self.system, self.path).read().text != self.revision.text:
            raise Conflict(
                f"Another job changed the state {self.name} while this one was running, so this one has "
                "left it alone. Run one job at a time on a state, and run this one again."
            )

    def read(self, engine: Engine, parts: Sequence[str]) -> Dataset[pa.Table]:
        """Read the rows of `parts` in order, on the executors."""
        return engine.distribute(parts).flat_map(replace(self, revision=Revision(""))._read_part)

    def schema_of(self, part: str) -> pa.Schema:
        try:
            return pq.read_schema(f"{self.path}/{part}", filesystem=self.system)
        except (FileNotFoundError, pa.ArrowInvalid) as error:
            raise self.damaged(f"{part} cannot be read") from error

    def write(self, rows: Dataset[pa.RecordBatch], schema: pa.Schema, kind: str) -> list[str]:
        """Write parts for a later `commit`, with the manifest's permissions. Returns their names."""
        subfolder = self._new_subfolder(kind)
        try:
            parts = write_parts(rows, schema, self.system, f"{self.path}/{subfolder}")
            for part in parts:
                files.copy_mode(self.system, self.revision.path, part)
        except BaseException:
            files.remove(self.system, f"{self.path}/{subfolder}")
            raise
        return [f"{subfolder}/{posixpath.basename(part)}" for part in parts]

    def write_model(self, model: Model) -> str:
        """Write a copy of a model for a later `commit`. Returns its name."""
        subfolder = self._new_subfolder("model")
        files.make_folder(self.system, f"{self.path}/{subfolder}")
        name = f"{subfolder}/model.json"
        files.write_new(self.system, f"{self.path}/{name}", model_as_json(model), self.revision.path)
        return name

    def read_model(self, name: str) -> Model:
        try:
            return model_from_json(files.read_bytes(self.system, f"{self.path}/{name}"))
        except (FileNotFoundError, KeyError, ValueError) as error:
            raise self.damaged(f"{name} cannot be read") from error

    def commit(self, manifest: dict[str, Any], parts: Collection[str]) -> None:
        """Write the next manifest unless another run has, and remove all but `parts`."""
        text = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION} | manifest)
        # Listed first. Whoever wrote one of these began before this commit, and so can no longer commit.
        subfolders = set(filter(SUBFOLDER.fullmatch, files.names_in(self.system, self.path)))
        self._mark_if_new()
        _manifest_in(self.system, self.path).commit(f"{text}\n".encode(), self.revision.text)
        for unused in [FIRST_RUN, *subfolders - {posixpath.dirname(part) for part in parts}]:
            files.remove(self.system, f"{self.path}/{unused}")

    def _new_subfolder(self, kind: str) -> str:
        self._mark_if_new()
        return f"_{kind}-{files.stamp()}"

    def _mark_if_new(self) -> None:
        if not self.revision.is_whole:
            files.make_folder(self.system, self.path)
            files.write_new(self.system, f"{self.path}/{FIRST_RUN}", b"")

    def _read_part(self, part: str) -> Iterator[pa.Table]:
        try:
            with pq.ParquetFile(f"{self.path}/{part}", filesystem=self.system) as file:
                for rows in file.iter_batches(_READ_ROWS):
                    yield pa.Table.from_batches([rows])
        except (FileNotFoundError, pa.ArrowInvalid) as error:
            raise self.damaged(f"{part} cannot be read") from error
