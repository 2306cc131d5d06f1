"""No file of a lake table is read as a plain one, however the table lays its files out."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.inputs.helpers import read, refusal

ROWS = pa.table({"case": ["kept", "deleted"], "event": ["open", "open"], "time": [1, 2]})


@pytest.mark.parametrize("by_partition", ["true", "false"])
def test_iceberg_with_the_object_storage_layout(tmp_path, by_partition):
    catalogs = pytest.importorskip("pyiceberg.catalog.memory")
    catalog = catalogs.InMemoryCatalog("lake", warehouse=tmp_path.as_uri())
    catalog.create_namespace("db")
    layout = {"write.object-storage.enabled": "true", "write.object-storage.partitioned-paths": by_partition}
    table = catalog.create_table("db.log", ROWS.schema, properties=layout)
    table.append(ROWS)
    table.delete("case = 'deleted'")
    root = tmp_path / "db/log"
    file = next(root.rglob("*.parquet"))

    assert file.parent != root / "data" and read(root) == {"kept": ["open"]}
    for part in root / "data", file.parent, file, f"{root}/data/**/*.parquet":
        assert "deleted rows" in refusal(part)


@pytest.mark.parametrize(
    ("metadata", "folder"), [("_delta_log/0.json", "x7Qp/day=1"), (".hoodie/hoodie.properties", "2024/03/01")]
)
def test_other_layouts_are_refused_and_a_folder_beside_the_table_is_read(tmp_path, metadata, folder):
    for path in tmp_path / "table" / metadata, tmp_path / "metadata/notes.json":
        path.parent.mkdir(parents=True)
        path.write_text("{}")
    for root in "table", "plain":
        (tmp_path / root / folder).mkdir(parents=True)
        pq.write_table(ROWS, tmp_path / root / folder / "0.parquet")
    assert "deleted rows" in refusal(tmp_path / "table" / folder)
    assert len(read(tmp_path / "plain" / folder)) == 2
