"""Work in progress, kept with the model that it will become, so that a rerun can resume."""

import io
import posixpath
import re
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from pdfa_spark.core import files
from pdfa_spark.storage.manifest import MANIFEST, is_one_file

CHECKPOINT = re.compile(r"\.checkpoint-.+\.npz")
_FINGERPRINT = "__fingerprint__"


class Checkpoints:
    """Named sets of arrays. `fingerprint` identifies the input and the settings that they came from."""

    def __init__(self, model_path: files.PathLike, fingerprint: str) -> None:
        self._system, model = files.locate(model_path)
        self._folder, beside = posixpath.split(model) if is_one_file(model) else (model, "")
        self._manifest = model if beside else f"{model}/{MANIFEST}"
        self._prefix = f".{beside}.checkpoint-" if beside else ".checkpoint-"
        self._fingerprint = np.frombuffer(fingerprint.encode(), np.uint8)

    def save(self, name: str, arrays: Mapping[str, np.ndarray]) -> None:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for key, array in {**arrays, _FINGERPRINT: self._fingerprint}.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        with files.drafting(self._system, self._path(name)) as draft:
            files.write_new(self._system, draft, packed.getvalue(), like=self._manifest)

    def load(self, name: str) -> dict[str, Any] | None:
        """The arrays saved under a name, or None if they are missing, damaged or from other work."""
        try:
            arrays = dict(np.load(io.BytesIO(files.read_bytes(self._system, self._path(name)))))
            return arrays if np.array_equal(arrays.pop(_FINGERPRINT), self._fingerprint) else None
        except Exception:  # damage shows as any of a dozen errors, and the work can always be done again
            return None

    def clear(self) -> None:
        """Remove this model's checkpoints, stale and half-written ones too."""
        for name in files.names_in(self._system, self._folder):
            draft = files.DRAFT.fullmatch(name)
            written = draft[1] if draft and files.is_abandoned(name) else name
            if written.startswith(self._prefix) and written.endswith(".npz"):
                files.remove(self._system, f"{self._folder}/{name}")

    def _path(self, name: str) -> str:
        return f"{self._folder}/{self._prefix}{name}.npz"
