"""XES that is read in blocks and parts gives what one reading of the whole file gives."""

import gzip
import random
from unittest.mock import patch
from xml.etree import ElementTree

import pytest

from pdfa_spark.inputs import limits
from pdfa_spark.inputs.columns.values import NO_EVENT
from pdfa_spark.inputs.formats import xes, xes_blocks
from pdfa_spark.inputs.options import Options
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.sources.listing import list_files
from tests.inputs.helpers import read, refusal, save

DECOY = '<trace><event><string key="concept:name" value="decoy"/></event></trace>\n' * 8


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(xes_blocks, "PART_BYTES", 500)
    monkeypatch.setattr(xes_blocks, "BLOCK_CHARACTERS", 100)


def name(text):
    return f'<string key="concept:name" value="{text}"/>'


def trace(case, *events, more=""):
    named = name(case) if case else ""
    return f"<trace>{named}{more}\n" + "".join(f"<event>{name(e)}</event>\n" for e in events) + "</trace>\n"


def log(between="", inside="", count=12):
    traces = (trace(f"c{n}", "ö &amp; &#x4E2D;", f"e{n}", more=inside) + between for n in range(count))
    return f'<log>\n<global scope="event">{name("none")}</global>\n{"".join(traces)}</log>\n'


def by_element_tree(data):
    def named(element):
        return element.find("{*}string[@key='concept:name']").get("value")

    traces = ElementTree.fromstring(data).findall("{*}trace")
    return {named(each): [named(event) for event in each.findall("{*}event")] for each in traces}


def prefixed(text):
    return text.replace("<", "<x:").replace("<x:/", "</x:").replace("<x:log", '<x:log xmlns:x="urn:x"')


FILES = {
    "plain": log().encode(),
    "comments": log(between=f"<!-- {DECOY} -->").encode(),
    "CDATA": log(inside=f"<![CDATA[ </trace>{DECOY} ]]>").encode(),
    "instructions": log(between=f"<?note {DECOY} ?>").encode(),
    "nested": log(inside=f'<list key="old">{DECOY}</list>').encode(),
    "around the root": f"<!-- <log>{DECOY} --><!DOCTYPE log []>{log()}<!-- {DECOY * 2} -->".encode(),
    "namespace": log().replace("<log>", '<log xmlns="http://www.xes-standard.org/">').encode(),
    "prefix": prefixed(log()).encode(),
    "one line": log().replace("\n", "").encode(),
    "Windows": log().replace("\n", "\r\n").encode("utf-8-sig"),
    "cp1252": f'<?xml version="1.0" encoding="windows-1252"?>{log()}'.encode("cp1252"),
    "UTF-16": f'<?xml version="1.0" encoding="UTF-16"?>{log()}'.encode("utf-16"),
    "Latin-1": f'<?xml version="1.0" encoding="ISO-8859-1"?>{log()}'.encode("latin-1"),
    "big-endian": f"\ufeff{log()}".encode("utf-16-be"),
}


@pytest.mark.parametrize("kind", FILES)
def test_cuts_change_nothing(kind, tmp_path):
    wanted = by_element_tree(FILES[kind])
    (tmp_path / "a.xes").write_bytes(FILES[kind])
    (tmp_path / "a.xes.gz").write_bytes(gzip.compress(FILES[kind]))
    assert len(wanted) == 12
    assert read(tmp_path / "a.xes") == read(tmp_path / "a.xes.gz") == wanted


@pytest.mark.parametrize(("ending", "pack"), [("xes", bytes), ("xes.gz", gzip.compress)])
def test_an_ordinary_file_is_read_once_in_parts(ending, pack, tmp_path, monkeypatch):
    (path := tmp_path / f"a.{ending}").write_bytes(pack(log().encode()))
    monkeypatch.setattr("pdfa_spark.engines.embedded.usable_cores", lambda: 3)
    with patch.object(xes, "read", wraps=xes.read) as read_part:
        read(path)
    starts = [call.args[0].start for call in read_part.call_args_list]
    assert len(starts) == len(set(starts)) >= 3


@pytest.mark.parametrize("between", ["", f"<!-- {DECOY} -->"], ids=["in parts", "whole after a wrong cut"])
def test_names_are_settled_across_parts(between, tmp_path, engine):
    cases = ["a", None, "a", "a#2", "b", "a", None, "b"]
    traces = (trace(case, f"e{n}", "x", "y", "z") + between for n, case in enumerate(cases))
    path = save(tmp_path / "a.xes", f"<log>{''.join(traces)}</log>")
    wanted = ["a", f"{path}#2", "a#3", "a#2", "b", "a#4", f"{path}#7", "b#2"]
    found = read(path, engine=engine)
    assert {case: events[0] for case, events in found.items()} == {c: f"e{n}" for n, c in enumerate(wanted)}


def test_a_trace_without_times_takes_the_last_one_of_an_earlier_part(tmp_path):
    dated = '<date key="time:timestamp" value="1970-01-0{}T00:00:00Z"/></event>'.format
    timed = [trace(f"t{day}", "a").replace("</event>", dated(day)) for day in (2, 3)]
    path = save(tmp_path / "a.xes", f"<log>{''.join(timed)}{trace(None, 'a') * 30}</log>")
    with open_log(path, time="time:timestamp") as opened:
        times = sorted(time for batch in opened.traces.gather() for time in batch.times.tolist())
    assert times == [times[0], *[2 * times[0]] * 31]


@pytest.mark.parametrize(("ending", "pack"), [("xes", bytes), ("xes.gz", gzip.compress)])
@pytest.mark.parametrize("gap", [1, 70_000], ids=["short traces", "a trace of very many lines"])
def test_rows_know_their_lines(gap, ending, pack, tmp_path):
    text = '<?xml version="1.0"?>\n' + log().replace(name("c5"), name("c5") + "\n" * gap)
    (path := tmp_path / f"a.{ending}").write_bytes(pack(text.encode()))
    with open_log(path, carried=[]) as opened:
        found = [
            line for batch in opened.traces.gather() for line in batch.input_rows.table["line"].to_pylist()
        ]
    assert sorted(found) == [at for at, line in enumerate(text.split("\n"), 1) if line.startswith("<event>")]


@pytest.mark.parametrize("fault", ["</event>", "&nothing;", "<event/>", '<string key="a<b"/>'])
def test_a_fault_in_a_late_part_is_refused_with_its_line(fault, tmp_path):
    before = log().removesuffix("</log>\n")
    message = refusal(save(tmp_path / "a.xes", f"{before}{fault}\n{trace('z', 'a')}</log>"))
    assert "cannot be read as XES" in message and f"line {len(before.splitlines()) + 1}" in message


@pytest.mark.parametrize("end", ["", "<trace>", "</log><log/>"])
def test_a_file_that_does_not_end_with_its_root_is_refused(end, tmp_path):
    assert "cannot be read as XES" in refusal(save(tmp_path / "a.xes", log().replace("</log>\n", end)))


def test_a_quote_that_never_closes_is_refused_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_XML_TAG", 5000)
    path = save(tmp_path / "a.xes", '<log><trace/>\n<trace><string value="' + "x" * 9000)
    assert f"Line 2 of {path} has a tag longer" in refusal(path)


def test_no_entity_is_expanded_and_no_other_file_is_read(tmp_path):
    other = save(tmp_path / "other.dtd", '<!ENTITY e "from the other file">')
    body = f"<log>{trace('k', 'a&e;')}</log>"
    for subset in ('<!ENTITY e "b">', f'<!ENTITY e SYSTEM "{other}">', '%unknown; <!ENTITY e "b">'):
        assert "declares an entity" in refusal(save(tmp_path / "a.xes", f"<!DOCTYPE log [{subset}]>{body}"))
    assert read(save(tmp_path / "a.xes", f'<!DOCTYPE log SYSTEM "{other}">{body}')) == {"k": ["a"]}
    among_attributes = f'<!DOCTYPE log SYSTEM "{other}">{body.replace("<event>", "<event>&e;")}'
    assert read(save(tmp_path / "a.xes", among_attributes)) == {"k": ["a"]}


@pytest.mark.parametrize("seed", range(20))
def test_any_spelling_of_tags_and_values_is_read_as_a_parser_does(seed, tmp_path):
    draw = random.Random(seed)
    noise = [
        "",
        "\n",
        "a > b",
        "<!---->",
        "<!-->->-<event>-->",
        "<?a?>",
        "<?a ><event>?>",
        "<![CDATA[]>]<a>]]]>",
    ]
    pieces = ["a", "é", ">", "/>", "=", " ", "\t", "\r\n", "&#10;", "&#x80;", "&amp;lt;", "&quot;", "&apos;"]

    def attribute(key, value):
        quote, other = draw.sample("\"'", 2)
        value = value.replace("?", other + "".join(draw.choices(pieces, k=3)))
        return f"{draw.choice([' ', chr(10)])}{key}{draw.choice(['=', ' = '])}{quote}{value}{quote}"

    def named(text):
        pairs = [("key", draw.choice(["concept:name", "concept&#58;name"])), ("value", text)]
        pairs += [("xml:key", "?"), ("a-long-value", "?"), ("values", "?")]
        attributes = "".join(attribute(*pair) for pair in draw.sample(pairs, 5))
        return f"{draw.choice(noise)}<string{attributes}{draw.choice(['/>', ' />', '></string >'])}"

    events = ("".join(f"<event\n>{named('e?e')}</event>" for _ in range(3)) for _ in range(4))
    data = f"<log>{''.join(f'<trace>{named(str(n))}{each}</trace>' for n, each in enumerate(events))}</log>"
    assert read(save(tmp_path / "a.xes", data)) == by_element_tree(data)


@pytest.mark.parametrize(
    "text",
    [f"<export>{log()}</export>", log().replace("trace>", "Trace>"), "<WorkflowLog><Process/></WorkflowLog>"],
)
def test_other_xml_is_not_taken_for_an_empty_log(text, tmp_path):
    good, empty = save(tmp_path / "a.xes", log()), save(tmp_path / "b.xes", log(count=0))
    assert len(read([good, empty])) == 12
    assert "c.xes cannot be read as XES: it has no <trace>" in refusal([good, save(tmp_path / "c.xes", text)])


ATTRIBUTES = (
    '<string key="user" value="ann"/>',
    '<string key="user" value="bo"/>',
    '<string key="user"/>',
    '<string value="no key"/>',
    '<list key="user"><string key="user" value="inner"/></list>',
    '<int key="cost" value="3"><string key="user" value="inner"/></int>',
    *(f'<date key="time:timestamp" value="2024-01-0{day}T00:00:00"/>' for day in range(1, 5)),
)


def rows_by_element_tree(text):
    """The case, event, user and time of each row, by the rules in the manual."""

    def attributes(element):
        return {each.get("key"): each.get("value") for each in element if each.get("value") is not None}

    rows, time = [], None
    for each in ElementTree.fromstring(text):
        events = [attributes(event) for event in each.findall("event")] or [{"concept:name": NO_EVENT}]
        time = next((event[xes.TIME] for event in events if xes.TIME in event), time)
        for event in events:
            time = event.get(xes.TIME, time)
            rows.append((attributes(each)["concept:name"], event["concept:name"], event.get("user"), time))
    return rows


@pytest.mark.parametrize("seed", range(10))
def test_odd_attributes_stay_with_their_own_events(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(xes, "_ROWS_AT_ONCE", 7)
    draw = random.Random(seed)

    def some(most):
        return "".join(draw.choices(ATTRIBUTES, k=draw.randint(0, most)))

    def events():
        return "".join(f"<event>{some(2)}{name(n)}{some(1)}</event>" for n in range(draw.randint(0, 4)))

    first = f"<trace>{name('first')}<event>{name('a')}{ATTRIBUTES[0]}{ATTRIBUTES[-1]}</event></trace>"
    text = f"<log>{first}{''.join(f'<trace>{name(n)}{some(1)}{events()}</trace>' for n in range(40))}</log>"
    (file,) = list_files(str(save(tmp_path / "odd.xes", text)))
    columns = ["case:concept:name", "concept:name", "user", xes.TIME]
    blocks = xes.read(xes.whole(file), columns, Options())
    found = [tuple(row.values()) for block in blocks for row in block.table.to_pylist()]
    assert found == rows_by_element_tree(text)
