import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pdfa_spark.core.errors import InputError
from pdfa_spark.inputs.grouping import by_case
from pdfa_spark.inputs.read import open_log
from pdfa_spark.model.reading import Reading
from pdfa_spark.traces.attributes import Values
from pdfa_spark.traces.batch import Batch


def values_by_case(data, column, reading=None, **options):
    with open_log(data, reading, **options) as log:
        batch = Batch.concat(log.traces.gather())
    values = pa.LargeListArray.from_arrays(batch.offsets, batch.attributes[column].texts())
    return dict(zip(batch.cases.to_pylist(), values.to_pylist(), strict=True))


def test_every_format_spells_values_alike(tmp_path):
    rows = [
        {"case": "1", "event": "b", "step": 2, "Amount": 2.5, "paid": True},
        {"case": "1", "event": "a", "step": 1, "Amount": 3.0, "paid": False},
        {"case": "2", "event": "a", "step": 1, "Amount": None, "paid": None},
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "log.parquet")
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "log.csv").write_text(
        "case,event,step,Amount,paid\n1,b,2,2.50,True\n1,a,1,3.0,FALSE\n2,a,1, ,\n"
    )
    event = '<event><string key="concept:name" value="{}"/>{}</event>'.format
    cells = '<float key="Amount" value="{}"/><boolean key="paid" value="{}"/>'.format
    trace = '<trace><string key="concept:name" value="{}"/>{}</trace>'.format
    first = trace(1, event("a", cells("3.0", "false")) + event("b", cells("2.5", "true")))
    (tmp_path / "log.xes").write_text(f"<log>{first}{trace(2, event('a', ''))}</log>")
    for data in [*tmp_path.iterdir(), pa.Table.from_pylist(rows)]:
        assert values_by_case(data, "Amount", attributes="amount,paid") == {"1": ["3", "2.5"], "2": [""]}
        assert values_by_case(data, "paid", attributes=["paid"]) == {"1": ["false", "true"], "2": [""]}


@pytest.mark.parametrize("options", [{}, {"distinct": "user"}, {"window": 1000}])
def test_values_follow_their_events_through_the_shuffle(options, monkeypatch):
    monkeypatch.setattr(by_case, "BUCKET_EVENTS", 16)
    monkeypatch.setattr(by_case.CaseGrouper, "count_parts", lambda self, cores: 7)
    random = np.random.default_rng(0)
    cases, steps = random.integers(200, size=2000), random.permutation(2000)
    table = pa.table({"case": cases, "event": steps % 5, "step": steps, "user": [f"u{n}" for n in steps]})
    ending = "#1" * ("window" in options)
    expected = {f"{case}{ending}": [f"u{n}" for n in sorted(steps[cases == case])] for case in set(cases)}
    assert values_by_case(table, "user", attributes="user", **options) == expected


def test_a_row_with_a_whole_trace_has_an_array_of_values_or_one_for_all():
    table = pa.table({"events": [["a", "b"], ["c"]], "who": [["x", None], ["y"]], "site": ["n", "s"]})
    assert values_by_case(table, "who", attributes="who") == {"1": ["x", ""], "2": ["y"]}
    assert values_by_case(table, "site", attributes="site") == {"1": ["n", "n"], "2": ["s"]}
    with pytest.raises(InputError, match="1 values in a row with 2 events"):
        values_by_case(table.set_column(1, "who", [[["x"], ["y"]]]), "who", attributes="who")


def test_a_model_names_the_columns_and_a_missing_one_is_refused():
    table, model = pa.table({"case": [1], "event": ["a"], "USER": ["x"]}), Reading(attributes=("User",))
    assert values_by_case(table, "User", model) == {"1": ["x"]}
    with pytest.raises(InputError, match='no column "role". Its columns are: case, event, USER'):
        values_by_case(table, "role", attributes="role")
    with pytest.raises(InputError, match='no column "User".*--attributes none'):
        values_by_case(table.drop_columns("USER"), "User", model)
    with open_log(table.drop_columns("USER"), model, attributes="none") as log:
        assert [batch.attributes for batch in log.traces.gather()] == [{}]


def test_values_stay_with_their_events_in_parts_of_a_batch():
    plain = Batch.from_lists([list("abc"), [], list("de"), list("fa")])
    batch = replace(plain, attributes={"upper": Values.of(pa.array(list("ABCDEFA")))})
    taken = batch.take(np.array([3, 0])).trimmed()
    for part in [taken, *batch.pieces(3), Batch.concat([taken, batch]), batch.only_events(batch.codes > 0)]:
        events = part.events().flatten().to_pylist()
        assert part.attributes["upper"].texts().to_pylist() == [event.upper() for event in events]
    assert len(taken.attributes["upper"].names) == 4
