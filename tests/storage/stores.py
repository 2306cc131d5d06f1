"""A store that shows what a kill would leave at each of its operations."""

import io
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.fs as pafs

from pdfa_spark.core import files
from pdfa_spark.storage import swap

LOCAL = pafs.LocalFileSystem()


class Store(pafs.FileSystemHandler):
    """The folder `root` as `store://`. It calls `before_change` ahead of everything that changes it.

    A new file is seen empty, and then half written. Without `atomic`, a rename copies the file in that way
    and then deletes it, and never replaces one.
    """

    def __init__(self, root, atomic, monkeypatch):
        self.root, self.atomic, self.before_change = root, atomic, lambda: None
        root.mkdir(exist_ok=True)
        monkeypatch.setattr(files, "locate_by_arrow", lambda url: (pafs.PyFileSystem(self), url.path))
        monkeypatch.setattr(swap, "LEASE_SECONDS", -1)  # every other writer here is dead, or has stalled

    def url(self, name):
        return f"store://here{self.root}/{name}"

    def contents(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def restore(self, contents):
        shutil.rmtree(self.root)
        self.root.mkdir()
        for path, data in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

    def remains_of(self, action):
        """Run `action`. Returns the contents after each possible kill, which allows no cleaning up."""
        remains = []
        self.before_change = lambda: remains.append(self.contents())
        action()
        self.before_change = lambda: None
        remains.append(self.contents())
        return [each for at, each in enumerate(remains) if each not in remains[:at]]

    def get_type_name(self):
        return "store"

    def normalize_path(self, path):
        return path

    def get_file_info(self, paths):
        return LOCAL.get_file_info(paths)

    get_file_info_selector = get_file_info

    def open_input_file(self, path):
        return LOCAL.open_input_file(path)

    open_input_stream = open_input_file

    def create_dir(self, path, recursive):
        os.makedirs(path, exist_ok=True)

    def delete_file(self, path):
        self.before_change()
        os.remove(path)

    def delete_dir(self, path):
        for file in [each for each in Path(path).rglob("*") if each.is_file()]:
            self.delete_file(file)
        shutil.rmtree(path)

    def move(self, src, dest):
        if self.atomic:
            self.before_change()
            os.replace(src, dest)
        elif os.path.exists(dest):
            raise FileExistsError(dest)
        else:
            self.copy_file(src, dest)
            self.delete_file(src)

    def copy_file(self, src, dest):
        self._write(dest, Path(src).read_bytes())

    def open_output_stream(self, path, metadata):
        write = self._write

        class Upload(io.BytesIO):
            def close(self):
                if not self.closed:
                    data = self.getvalue()
                    super().close()
                    write(path, data)

        return pa.PythonFile(Upload(), mode="w")

    def _write(self, path, data):
        for length in 0, len(data) // 2, len(data):
            self.before_change()
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(data[:length])

    open_append_stream = delete_dir_contents = delete_root_dir_contents = None
