import json
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from scipy.stats import chisquare

from pdfa_spark.model import sampling
from pdfa_spark.model.automaton import NOWHERE, Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.questions.sampling import sample
from pdfa_spark.questions.traces import TRACES
from pdfa_spark.storage.store import save_model
from pdfa_spark.traces.alphabet import UNKNOWN
from tests.analysis.brute_force import automata, move, prefixes

SOURCE = random_pdfa(6, 4, seed=1)
AWKWARD = Automaton.from_arcs(
    [
        (0, 'say "hi", é', 0.8, 1),
        (0, None, 0.2, NOWHERE),
        (1, "007", 0.9, 2),
        (1, None, 0.1, NOWHERE),
        (2, "b", 1, 1),
    ]
)


@pytest.fixture
def saved(tmp_path):
    def save(automaton):
        save_model(Model(automaton), tmp_path / "model")
        return tmp_path / "model"

    return save


def lists(automaton, n, seed=0, **options):
    return sample_batch(automaton, n, seed, **options).events().to_pylist()


def probability_without_unknown(automaton, trace):
    state, total = 0, 1.0
    for event in [*trace, None]:
        prob, target = move(automaton, state, event)
        state, total = target, total * prob / (1 - automaton.row(state)[0][UNKNOWN])
    return total


@settings(max_examples=15)
@given(automata)
def test_traces_come_as_often_as_their_probabilities_say(automaton):
    n = 20_000
    seen = Counter(map(tuple, lists(automaton, n)))
    common = [trace for trace, (_, ends) in prefixes([automaton], [0], 1e-3).items() if ends[0] > 1e-3]
    observed = [seen[trace] for trace in common]
    expected = [n * probability_without_unknown(automaton, trace) for trace in common]
    assert chisquare([*observed, n - sum(observed)], [*expected, n - sum(expected)]).pvalue > 1e-5


def test_a_trace_depends_on_its_seed_and_number_alone(monkeypatch):
    whole = lists(SOURCE, 300, 5)
    assert whole != lists(SOURCE, 300, 6)
    assert whole[120:200] == lists(SOURCE, 80, 5, first=120)
    monkeypatch.setattr(sampling, "BATCH_EVENTS", 16)
    assert whole == lists(SOURCE, 300, 5)


@pytest.mark.parametrize("tasks", [5, 1])
def test_the_sample_is_the_same_on_any_engine_and_partitioning(engine, monkeypatch, tasks):
    monkeypatch.setattr("pdfa_spark.questions.sampling.count_tasks", lambda *_: tasks)
    result = sample(Model(SOURCE), 200, 7, engine=engine)
    rows = result.to_pylist() if engine == "embedded" else [row.asDict() for row in result.collect()]
    assert rows == [{"case": str(n), "events": events} for n, events in enumerate(lists(SOURCE, 200, 7), 1)]


@pytest.mark.parametrize(
    "name, rows", [("o.jsonl", []), ("o.csv", []), ("o.parquet", []), ("o.parquet", ["--rows", "traces"])]
)
def test_each_format_reads_back_as_the_same_traces(run, saved, tmp_path, name, rows):
    assert run("sample", saved(AWKWARD), "-n", 50, "--seed", 3, *rows, "-o", tmp_path / name).code == 0
    read = {
        row["case"]: row["events"] for row in map(json.loads, run("traces", tmp_path / name).out.splitlines())
    }
    assert read == {str(n): events for n, events in enumerate(lists(AWKWARD, 50, 3), 1)}


def test_spark_writes_the_same_event_rows(spark, run, saved, tmp_path, monkeypatch):
    from chispa import assert_df_equality

    monkeypatch.setattr("pdfa_spark.questions.sampling.count_tasks", lambda *_: 3)
    path = str(tmp_path / "out.parquet")
    assert run("sample", saved(SOURCE), "-n", 200, "-o", path, "--engine", "spark").code == 0
    expected = sample(Model(SOURCE), 200, rows="events", engine="embedded").to_pandas()
    assert_df_equality(spark.read.parquet(path), spark.createDataFrame(expected), ignore_row_order=True)


def test_standard_output_gets_json_lines(run, saved):
    lines = run("sample", saved(SOURCE), "-n", 3).out.splitlines()
    assert [json.loads(line)["events"] for line in lines] == lists(SOURCE, 3)


def test_no_traces_are_an_empty_table():
    assert sample(Model(SOURCE), 0, engine="embedded") == pa.Table.from_pylist([], TRACES)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-n", -1], "Cannot sample -1"),
        (["-n", 1, "--rows", "traces", "-o", "x.csv"], "a row for each event"),
    ],
)
def test_a_wrong_call_gets_a_message(run, saved, arguments, message):
    result = run("sample", saved(SOURCE), *arguments)
    assert result.code == 2 and message in result.err
