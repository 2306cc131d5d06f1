"""A log in a container's envelopes, or with the header of RFC 5424, gives the events of the plain log."""

import json
from functools import partial

import pytest

from pdfa_spark.inputs.formats import parts, raw_log
from pdfa_spark.inputs.read import open_input
from pdfa_spark.model.reading import Reading
from tests.inputs.helpers import read, reading_of, save

STEPS = ["was queued", "could not start", "is done"]
STACK = ["java.io.IOException: job 1 is gone", "\tat a.Job.run(Job.java:7)", "", "Caused by: job 2"]
STYLES = {
    "text": "2024-03-01 10:00:00,000 INFO job {job} {step}",
    "level": "info: job {job} {step}",
    "bare": "job {job} {step}",
    "json": '{{"level": "info", "msg": "job {job} {step}"}}',
    "logfmt": 'level=info msg="job {job} {step}"',
}
CASE = r"job (\d+)"
TRACES = {str(job): [f"job <*> {step}" for step in STEPS] for job in range(20)}


def cri(time, text, is_whole=True, stream="stdout"):
    return f"{time} {stream} {'F' if is_whole else 'P'} {text}"


def docker(time, text, is_whole=True, stream="stdout"):
    return json.dumps({"log": text + "\n" * is_whole, "stream": stream, "time": time}, separators=",:")


ENVELOPES = {
    "cri": cri,
    "docker": docker,
    "timestamps": "{} {}".format,
    "compose": "web-1  | {1}".format,
}


def entries(style):
    """The time and the text of each line that a program writes."""
    for at, step in enumerate(STEPS):
        for job in TRACES:
            for text in [STYLES[style].format(job=job, step=step), *STACK * (at == 1)]:
                yield f"2024-03-01T09:0{at}:{int(job):02}.123456789Z", text


def saved(path, lines):
    return save(path, "".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("envelope", ENVELOPES)
def test_events_are_the_programs_own(envelope, style, tmp_path):
    path = saved(tmp_path / "a.log", (ENVELOPES[envelope](*entry) for entry in entries(style)))
    assert read(path, case=CASE) == TRACES
    assert read(path, Reading.from_json(reading_of(path, case=CASE).to_json())) == TRACES


@pytest.mark.parametrize("wrap", [cri, docker])
def test_fragments_are_joined_wherever_the_file_is_cut(wrap, tmp_path, monkeypatch, engine):
    monkeypatch.setattr(parts, "PART_BYTES", 3000)
    monkeypatch.setattr(raw_log, "read_lines", partial(parts.read_lines, block=500))

    def fragments(time, text):
        *starts, last = [text[at : at + 9] for at in range(0, len(text) or 1, 9)]
        return [*(wrap(time, start, False) for start in starts), wrap(time, last)]

    path = saved(tmp_path / "a.log", (line for entry in entries("json") for line in fragments(*entry)))
    assert read(path, case=CASE, engine=engine) == TRACES


def test_fragments_of_two_streams_stay_apart(tmp_path):
    time = "2024-03-01T09:00:00Z"
    lines = [cri(time, "job 1 was ", False), cri(time, "job 2 failed", stream="stderr"), cri(time, "queued")]
    path = saved(tmp_path / "a.log", lines)
    assert read(path, case=CASE) == {"1": ["job <*> was queued"], "2": ["job <*> failed"]}
    assert list(read(path, case=CASE, where="stream = 'stderr'")) == ["2"]
    assert list(read(path, case=r"^\S+ (\w+)")) == ["stdout", "stderr"]


def test_a_half_written_line_in_an_envelope_is_left_out(tmp_path):
    for wrap in (cri, docker):
        text = "\n".join(wrap(*entry) for entry in entries("json"))
        assert read(save(tmp_path / "a.log", text), case=CASE) == TRACES
        assert read(save(tmp_path / "a.log", text[:-4]), case=CASE)["19"] == TRACES["19"][:-1]


def test_a_model_whose_header_fits_the_envelope_keeps_it(tmp_path):
    path = saved(tmp_path / "a.log", (cri(*entry) for entry in entries("bare")))
    model = reading_of(path, case=CASE, header=r"(?P<time>\S+) ")
    assert read(path, model)["0"][0] == "stdout F job <*> was queued"


def test_rfc_5424(tmp_path):
    lines = [
        "<34>1 2024-03-01T09:00:02.003Z web shop 7 PAY - \ufefforder paid",
        '<165>1 2024-03-01T10:00:01+01:00 web shop 7 - [a@1 b="x \\] y"][c@1 d="2"] [new] order',
        "<13>1 2024-03-01T09:00:03Z - cron - - - tick",
    ]
    path = saved(tmp_path / "a.log", lines)
    assert read(path, case="pid") == {"7": ["[new] order", "order paid"]}
    with open_input(path, case="pid") as opened:
        first = opened.source.head.to_pylist()[0]
    assert [first[name] for name in ("host", "program", "msgid")] == ["web", "shop", "PAY"]
