"""The Python API as editors, type checkers and notebooks see it."""

import copy
import dataclasses
import inspect
import json
import logging
import pickle
import re
import subprocess
import sys
import types
import typing

import pyarrow as pa
import pytest

import pdfa_spark
from benchmarks.timing import timed_cases
from pdfa_spark import InputError, InputOptions, Pdfa
from pdfa_spark.cli.main import command_named
from pdfa_spark.core.results import Result
from pdfa_spark.detectors.causes import cause_id
from pdfa_spark.inputs.keywords import MEANINGS
from pdfa_spark.inputs.options import Options
from tests.spans.shop import SHOP

SHARED = set(InputOptions.__annotations__)
TRACES = [["open", "pay", "ship"]] * 90 + [["open", "cancel"]] * 10

# Each command, and the function or method that does the same.
CALLS = {
    **{
        name: getattr(pdfa_spark, name)
        for name in ["learn", "audit", "changes", "explain", "templates", "compare", "bounds"]
    },
    **{
        name: getattr(Pdfa, name)
        for name in ["score", "evaluate", "predict", "sample", "diff", "analyze", "report", "export", "info"]
    },
    "demo": pdfa_spark.demo,
    "traces": pdfa_spark.read_traces,
    "stream": Pdfa.score_stream,
}
# What a command does with a result is left to the caller in Python.
ONLY_OF_COMMANDS = re.compile("as_json|output|fail_on_.*|quiet|verbose|inputs|model|source_option")


@pytest.fixture(scope="module")
def log():
    """Timed orders, each with a user. The cancelled ones are spread over the days."""
    rows = [
        {
            "case": f"c{case}",
            "event": event,
            "time": 1_700_000_000 + 3600 * (37 * case % len(TRACES)) + 60 * step,
            "user": f"u{step}",
        }
        for case, trace in enumerate(TRACES)
        for step, event in enumerate(trace)
    ]
    return pa.Table.from_pylist(rows)


@pytest.fixture(scope="module")
def model(log):
    return pdfa_spark.learn(log, attributes="user")


@pytest.fixture(scope="module")
def results(log, model, tmp_path_factory):
    """Results that between them have every key."""
    carried = pdfa_spark.learn(log, clean=True, state=tmp_path_factory.mktemp("api") / "state")
    return [
        model.info(),
        carried.info(),
        model.accept(cause_id("extra pay")).info(),
        pdfa_spark.learn(TRACES, method="paper").info(),
        pdfa_spark.learn(SHOP.spans(20, seed=1)).info(),
        model.evaluate(log),
        model.analyze(),
        model.predict(["open"], reaches="ship"),
        pdfa_spark.learn(timed_cases(20, 1, 0)).predict([], deadline="1h"),
        pdfa_spark.compare(TRACES, TRACES[50:]),
        pdfa_spark.bounds(model),
    ]


def test_the_declared_input_options_are_those_that_are_read():
    read = {field.name for field in dataclasses.fields(Options)} - {"rules"}
    assert SHARED == read | {"engine", "master"} == set(MEANINGS)


def test_the_declared_input_options_are_those_of_the_command_line():
    names = {
        each.name for each in command_named("traces").params if not ONLY_OF_COMMANDS.fullmatch(each.name)
    }
    assert names | {"attributes"} == SHARED


@pytest.mark.parametrize("name", CALLS)
def test_each_option_of_a_command_is_a_keyword_with_the_same_default(name):
    parameters = inspect.signature(CALLS[name]).parameters
    for option in command_named(name).params:
        if option.param_type_name == "option" and not ONLY_OF_COMMANDS.fullmatch(option.name):
            default, keyword = option.to_info_dict()["default"], parameters[option.name]
            assert keyword.default is keyword.empty or (keyword.default or None) == (default or None), (
                option.name
            )


@pytest.mark.parametrize("function", CALLS.values())
def test_help_lists_and_describes_every_keyword(function):
    parameters = inspect.signature(function).parameters.values()
    for each in parameters:
        assert each.kind != each.VAR_KEYWORD
        if each.kind == each.KEYWORD_ONLY:
            assert each.annotation not in (each.empty, typing.Any, "Any")
            assert re.search(rf"^    {each.name}: \S", inspect.getdoc(function), re.MULTILINE), each.name


@pytest.mark.parametrize("function", CALLS.values())
def test_a_misspelt_keyword_is_refused_with_the_right_one(function):
    last = list(inspect.signature(function).parameters)[-1]
    hint = "" if last == "self" else f' Did you mean "{last}"?'
    with pytest.raises(InputError, match=re.escape(f'There is no option "{last}x".{hint}')):
        function(**{f"{last}x": 1})


@pytest.mark.parametrize("keyword", ["reading", "with_times", "uncut", "carried", "rules"])
def test_the_keywords_of_inner_functions_are_not_options(model, keyword):
    with pytest.raises(InputError, match="no option"):
        model.evaluate(TRACES, **{keyword: None})


def test_top_is_refused_for_a_log_as_by_the_command(model, log):
    assert len(model.predict(["open"], top=1).next) == 1
    with pytest.raises(InputError, match="top= goes with a list of events"):
        model.predict(log, top=3)


def test_an_option_that_changes_nothing_is_told(model, log, tmp_path, caplog):
    messages = pa.table({"message": ["paid order 1", "paid order 2"]})
    plain = pdfa_spark.learn(log)
    calls = [
        ("--case", lambda: model.predict(["open"], case="x")),
        ("--time-format", lambda: model.report(tmp_path / "page.html", time_format="ms")),
        ("--where", lambda: pdfa_spark.bounds(model, where="a = 1")),
        ("--case", lambda: model.diff(model, case="x")),
        ("--attributes", lambda: model.diff(log, attributes="user")),
        ("--attributes", lambda: pdfa_spark.changes(log, attributes="user")),
        ("--gap", lambda: pdfa_spark.templates(messages, gap="1h")),
        ("--attributes", lambda: plain.evaluate(log, attributes="user")),
        ("--attributes", lambda: plain.predict(log, attributes="user")),
        ("--attributes", lambda: pdfa_spark.read_traces(log, attributes="user")),
        ("--attributes", lambda: pdfa_spark.compare(log, log, attributes="user")),
    ]
    for option, call in calls:
        caplog.clear()
        with caplog.at_level(logging.WARNING, "pdfa_spark"):
            call()
        assert [text.partition(" has no effect")[0] for text in caplog.messages] == [option]


def test_positional_arguments_keep_their_places(model, log, tmp_path):
    assert model.sample(5, 7) == model.sample(n=5, seed=7) != model.sample(5)
    assert pdfa_spark.bounds(model, log).sources["symbols"] == "from the sample"
    model.report(tmp_path / "page.html", log)
    assert '"run":' in (tmp_path / "page.html").read_text()


def test_a_word_of_one_call_is_understood_by_the_others(model):
    assert model.sample(5, rows="cases") == model.sample(5, rows="traces")
    assert pdfa_spark.bounds(model, max_states=9) == pdfa_spark.bounds(model, states=9)
    assert pdfa_spark.bounds(model, max_states=9).states == 9
    with pytest.raises(InputError, match="not both"):
        pdfa_spark.bounds(model, max_states=9, states=8)


def check_type(value, kind, seen):
    """Assert that `value` is a `kind`. `seen` collects the keys that each class of result had."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        if value is not None:
            check_type(value, arguments[0], seen)
    elif origin in (list, dict):
        assert type(value) is origin
        for item in value.values() if origin is dict else value:
            check_type(item, arguments[-1], seen)
    elif typing.is_typeddict(kind) or kind is not typing.Any and issubclass(kind, Result):
        hints = typing.get_type_hints(kind)
        assert type(value) is (kind if issubclass(kind, Result) else dict)
        assert value.keys() <= hints.keys(), kind
        seen.setdefault(kind, set()).update(value)
        for key, hint in hints.items():
            check_type(value.get(key), hint, seen)
    elif kind is not typing.Any:
        assert isinstance(value, int | float if kind is float else kind)


def test_the_annotations_of_results_are_the_keys_that_they_have(results):
    seen = {}
    for result in results:
        assert getattr(pdfa_spark, type(result).__name__) is type(result)
        check_type(result, type(result), seen)
    for kind, keys in seen.items():
        assert keys == typing.get_type_hints(kind).keys(), kind
        assert not (issubclass(kind, Result) and keys & set(dir(dict))), kind


def test_results_work_as_plain_dicts(results):
    for result in results:
        plain = json.loads(json.dumps(result))
        assert result == plain and json.dumps(result) == json.dumps(plain)
        for twin in (
            pickle.loads(pickle.dumps(result)),
            copy.deepcopy(result),
            copy.copy(result),
            result.copy(),
        ):
            assert twin == result and type(twin) is type(result)


def test_keys_are_attributes(model):
    prediction = model.predict(["open"])
    assert prediction.next[0].event == prediction["next"][0]["event"] == "pay"
    assert prediction.reaches is None and "reaches" not in prediction
    assert {"next", "events_left"} <= set(dir(prediction))
    with pytest.raises(AttributeError, match="no 'nxt'. It has: next, "):
        _ = prediction.nxt
    prediction.events_left = 7
    assert prediction["events_left"] == 7


def test_a_key_does_not_hide_a_method_of_dicts(model):
    result = Result(items=1, values=2, keys=3)
    assert list(result.values()) == [1, 2, 3] and json.dumps(result) == '{"items": 1, "values": 2, "keys": 3}'
    assert model.info().attributes["user"]["values"] == 3


def test_every_public_name_is_listed_and_none_is_imported_early():
    script = "import sys, pdfa_spark; print(*dir(pdfa_spark)); assert 'numpy' not in sys.modules"
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {"learn", "Pdfa", "Prediction", "InputOptions", *pdfa_spark.__all__} <= set(listed.split())
    assert all(getattr(pdfa_spark, name).__name__ == name for name in pdfa_spark.__all__)


def test_a_notebook_shows_only_our_own_arrow_tables_as_html(model, log, monkeypatch):
    class Formatter(dict):
        for_type = dict.__setitem__

    formatter = Formatter()
    shell = types.SimpleNamespace(
        display_formatter=types.SimpleNamespace(formatters={"text/html": formatter})
    )
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    for own in model.score(log), model.sample(2), model.predict(TRACES), pdfa_spark.read_traces(TRACES):
        assert type(own) is pa.Table and "<th>case</th>" in formatter[pa.Table](own)
    assert formatter[pa.Table](pa.table({"case": ["1"]})) is None
