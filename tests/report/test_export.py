import json
import re
import shutil
import subprocess
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdfa_spark import InputError, learn
from pdfa_spark.example.shop import ordinary_orders
from pdfa_spark.model.automaton import Automaton
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.record import Model
from pdfa_spark.model.sampling import sample_batch
from pdfa_spark.report.export import export, pruned_graph
from pdfa_spark.report.flow import Flow
from pdfa_spark.report.pruning import rank_edges
from pdfa_spark.report.tuning import TUNING


def chain_of(names):
    return Model(
        Automaton.from_arcs(
            [*((at, name, 1, at + 1) for at, name in enumerate(names)), (len(names), None, 1, -1)]
        )
    )


@given(st.integers(1, 80), st.integers(1, 4), st.integers(0, 1000))
def test_every_edge_is_ranked_once_and_every_cut_hangs_together(states, branching, seed):
    flow = Flow.of(random_pdfa(states, branching=branching, seed=seed))
    ranking = rank_edges(flow)
    assert sorted(ranking.edges) == list(range(len(flow.counts)))
    pairs = list(zip(flow.sources[ranking.edges].tolist(), flow.targets[ranking.edges].tolist(), strict=True))
    entered = {0}
    for source, target in pairs:
        assert source in entered
        entered.add(target)
    assert 0 < ranking.main <= TUNING.main_edges


def test_the_busiest_path_comes_first_and_whole(shop):
    events = [edge["event"] for edge in pruned_graph(shop.automaton, 7)["edges"]]
    assert events == ["Order placed", "Card entered", "Card charged", "Packed", "Shipped", "Delivered", None]


def test_a_path_too_long_to_read_is_cut_short():
    graph = pruned_graph(chain_of([f"step {at}" for at in range(300)]).automaton)
    assert len(graph["states"]) == TUNING.main_states + 1


def test_all_edges_carry_the_counts_of_the_log(shop):
    graph, counted = pruned_graph(shop.automaton, "all"), Counter()
    for edge in graph["edges"]:
        counted[edge["event"]] += edge["count"]
    assert counted == Counter(
        event for trace in ordinary_orders(3000).events().to_pylist() for event in [*trace, None]
    )
    assert graph["traffic_share"] == pytest.approx(1)


def test_the_process_behind_one_long_trace_is_drawn_and_its_traffic_adds_up():
    model = learn(sample_batch(random_pdfa(10, mean_length=1e9), 1, max_length=50_000))
    graph, balance = pruned_graph(model.automaton, "all"), Counter()
    for edge in graph["edges"]:
        balance[edge["source"]] -= edge["count"]
        balance[edge["target"] or 0] += edge["count"]
    assert sum(edge["count"] for edge in graph["edges"]) == 50_001
    assert set(balance.values()) == {0}


def test_the_three_formats_are_pruned_alike(run, shop, tmp_path):
    shop.save(tmp_path / "model")
    for ending in ("dot", "mmd", "json"):
        assert run("export", tmp_path / "model", "-o", tmp_path / f"graph.{ending}", "--edges", 12).code == 0
    edges = json.loads((tmp_path / "graph.json").read_text())["edges"]
    wanted = [(str(edge["source"]), edge["event"], str(edge["target"])) for edge in edges if edge["event"]]
    in_dot = re.findall(r'(\d+) -> (\d+) \[label="(.*?)\\n', (tmp_path / "graph.dot").read_text())
    assert len(edges) == 12
    assert [(source, event, target) for source, target, event in in_dot] == wanted
    assert re.findall(r's(\d+) -->\|"(.*?)<br>.*?s(\d+)', (tmp_path / "graph.mmd").read_text()) == wanted


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not on PATH")
def test_graphviz_draws_odd_names_as_typed(odd_names, tmp_path):
    names = [*odd_names, "long " * 900]
    export(chain_of(names), tmp_path / "graph.dot")
    drawn = subprocess.run(["dot", "-Tjson", tmp_path / "graph.dot"], capture_output=True, check=True)
    labels = [
        [part["text"] for part in edge["_ldraw_"] if "text" in part]
        for edge in json.loads(drawn.stdout)["edges"]
    ]
    assert ["\n".join(lines[:-1]) for lines in labels] == names


def test_mermaid_labels_hold_no_markup(odd_names, tmp_path):
    export(chain_of(odd_names), tmp_path / "graph.mmd")
    labels = re.findall(r'-->\|"(.*)<br>100%"\|', (tmp_path / "graph.mmd").read_text("utf-8"))
    labels = [label.replace("<br>", "\n") for label in labels]
    assert not set("".join(labels)) & set('"<>&`*\\|$')
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels] == odd_names


def test_the_shared_odd_names_survive_from_file_to_export(shared, odd_names, tmp_path):
    graph = export(learn(shared / "inputs" / "odd_names.csv"), tmp_path / "graph.json")
    assert [edge["event"] for edge in graph["edges"]] == [*odd_names[:7], None]


@pytest.mark.parametrize(
    ("command", "name"),
    [("export", f"a.{ending}") for ending in ("dot", "mmd", "json")] + [("report", "a.html")],
)
def test_only_an_earlier_drawing_is_replaced(run, shop, tmp_path, command, name):
    shop.save(tmp_path / "model")
    arguments = command, tmp_path / "model", "-o", tmp_path / name
    assert [run(*arguments).code, run(*arguments).code] == [0, 0]
    (tmp_path / name).write_text("mine")
    refused = run(*arguments)
    assert (refused.code, (tmp_path / name).read_text()) == (2, "mine")
    assert "left as it is" in refused.err


def test_a_model_in_one_file_is_not_exported_over(run, shop, tmp_path):
    shop.save(tmp_path / "model.json")
    assert run("export", tmp_path / "model.json", "-o", tmp_path / "model.json").code == 2


@pytest.mark.parametrize(
    ("name", "edges", "message"),
    [("a.png", None, ".dot, .gv, .mmd"), ("a.dot", "0", "above 0"), ("a.dot", "x", "all")],
)
def test_a_wrong_call_says_what_to_do(shop, tmp_path, name, edges, message):
    with pytest.raises(InputError, match=message):
        export(shop, tmp_path / name, edges=edges)


def test_a_graph_too_large_for_mermaid_gets_a_warning(tmp_path, caplog):
    model = Model(random_pdfa(300))
    export(model, tmp_path / "main.mmd")
    export(model, tmp_path / "all.dot", edges="all")
    assert not caplog.records
    export(model, tmp_path / "all.mmd", edges="all")
    assert "Mermaid" in caplog.text and "--edges" in caplog.text
