"""Headers are learned from the lines, and records give columns."""

from datetime import datetime, timezone

import pytest

from pdfa_spark.inputs.read import open_input, open_log
from tests.inputs.helpers import read, reading_of, refusal, save

# Each has the second of the line as {s}, and its level if there is one.
HEADERS = [
    ("2024-03-01 09:00:0{s},747 - WARN  [Peer[id=1]/0:0:2181:Election@774] - ", "WARN"),
    ("2024-03-01 09:00:0{s}, Info                  ", "Info"),
    ("2024-03-01T09:00:0{s}.120Z  INFO 41 --- [  pool 1] c.shop.Orders      : ", "INFO"),
    ("2024-03-01 09:00:0{s},120 - shop - ERROR - ", "ERROR"),
    ("2024-03-01 09:00:0{s}.120 | DEBUG    | ", "DEBUG"),
    ("2024/03/01 09:00:0{s} [warn] ", "warn"),
    ("[2024-03-01 09:00:0{s} +0000] [12] [INFO] ", "INFO"),
    ("[Fri Mar 01 09:00:0{s}.123456 2024] [core:error] [pid 3:tid 4] ", "error"),
    ("[ERROR] 2024-03-01 09:00:0{s} ", "ERROR"),
    ("- 170928360{s} 2024.03.01 R1-M0 2024-03-01-09.00.0{s}.500000 R1-M0 RAS APP FATAL ", "FATAL"),
    ("- 170928360{s} 2024.03.01 n1 Mar 1 09:00:0{s} src@n1 crond(pam)[29]: ", None),
    ("77{s} node-2 unix.hw change.state 170928360{s} 1 ", None),
    ("Mar  1 09:00:0{s} my-mac Some Program[12] (com.shop.helper.7): ", None),
    ("<34>Mar  1 09:00:0{s} host app: ", None),
    ("03-01 09:00:0{s}.811  1702  2395 E Power Manager: ", "E"),
    ("03-01 09:00:0{s}.811 D/Power   ( 1702): ", "D"),
    ("2024-03-01 09:00:0{s};Warning;", "Warning"),
    ("[2024-03-01 09:00:0{s}][WARN ][pool 1]", "WARN"),
    ("2024-03-01 09:00:0{s},120 INFO [a.Client] (Lease Worker) ", "INFO"),
    ("[2024-03-01 09:00:0{s},120: ERROR/ForkPoolWorker-2] ", "ERROR"),
    ("[2024-03-01 09:00:0{s}] production.ERROR: ", "ERROR"),
    ("2024-03-01T09:00:0{s}.123456789Z stdout F INFO ", "INFO"),
    ("W0301 09:00:0{s}.123456    12 server.go:41] ", "W"),
    ("[03.01 09:00:0{s}] shop.exe *64 - ", None),
    ("20240301-9:0:{s}:5|Step_Count|3000|", None),
    ("\x1b[2m2024-03-01T09:00:0{s}Z\x1b[0m \x1b[32m INFO\x1b[0m ", "INFO"),
]


@pytest.mark.parametrize(("header", "level"), HEADERS)
def test_header_gives_the_time_and_the_level_and_leaves_the_message(header, level, tmp_path):
    messages = {3: "link is down", 1: "link 1 is up", 2: "error count: 0"}
    path = save(tmp_path / "a.log", "".join(f"{header.format(s=s)}{text}\n" for s, text in messages.items()))
    with open_input(path, case="none") as opened:
        head = opened.source.head.to_pylist()
    assert [(row["message"], row.get("level")) for row in head] == [(m, level) for m in messages.values()]
    with open_log(path, case="none") as log:
        (batch,) = log.traces.gather()
    moments = [datetime.fromtimestamp(time / 1e6, timezone.utc) for time in batch.times]
    assert [(each.hour, each.second) for each in moments] == [(9, 1), (9, 2), (9, 3)]


@pytest.mark.parametrize(
    "line",
    [
        "2024-03-01 09:00:00 INFO [{}] job 1",
        "2024-03-01 09:00:00 INFO {}: job 1",
        "2024-03-01 09:00:00 backup {}: job 1",
        "2024-03-01 09:00:00 backup {} error count 0",
        "2024-03-01 09:00:00 INFO backup.{}: job 1",
        "2024-03-01 09:00:00 INFO job 1 TCP_{}/403",
        "2024-03-01 09:00:00 INFO job 1 signature: {}",
        "job 1 {} at 2024-03-01 09:00:00 here",
    ],
)
def test_an_outcome_is_never_taken_for_a_header(line, tmp_path):
    path = save(tmp_path / "a.log", f"{line.format('OK')}\n{line.format('FAILED')}\n")
    assert len(set(read(path, case="none")["1"])) == 2


def test_a_model_keeps_its_header_and_learns_another_for_another_format(tmp_path):
    first = save(tmp_path / "a.log", "2024-03-01 09:00:00 INFO [main] job 1 began\n")
    reading = reading_of(first, case=r"job (\d+)")
    few = "".join(f"2024-03-02 09:00:00 INFO {thread}job 2 began\n" for thread in ("[pool 1] ", "", ""))
    assert read(save(tmp_path / "b.log", few), reading) == {"2": ["job <*> began"] * 3}
    other = save(tmp_path / "c.log", "I0302 09:00:00.000001 7 a.go:1] job 3 began\n")
    assert read(other, reading) == {"3": ["job <*> began"]}


def test_files_of_several_formats_in_one_input(tmp_path, engine):
    save(tmp_path / "a.log", "2024-03-01 09:00:00 INFO [main] job 1 began\n")
    save(tmp_path / "b.log", "2024-03-01T09:00:01Z web shop[7]: job 1 ended\n")
    assert read(tmp_path, case=r"job (\d+)", engine=engine) == {"1": ["job <*> began", "job <*> ended"]}


def test_a_header_of_your_own(tmp_path):
    path = save(tmp_path / "a.log", "ann/E> disk full\nann/I> disk fine\n")
    assert read(path, header=r"(?P<user>\w+)/(?P<level>\w)> ") == {"ann": ["ERROR|disk full", "disk fine"]}
    assert read(path, header="none", case="none")["1"][0] == "ann/E> disk full"
    assert "--header" in refusal(path, header="(unclosed")


def test_a_level_of_unknown_spelling_is_kept_apart():
    table = {"case": [1] * 4, "level": ["6", "3", "Fehler", None], "message": ["sent"] * 4}
    assert read(table) == {"1": ["sent", "3|sent", "Fehler|sent", "sent"]}


def test_journalds_priority_is_a_level():
    table = {"case": [1, 1], "PRIORITY": ["6", "3"], "MESSAGE": ["sent"] * 2}
    assert read(table) == {"1": ["sent", "3|sent"]}


def test_the_message_of_a_docker_line_is_its_log(tmp_path):
    path = save(tmp_path / "a.log", '{"log":"job 1 began\\n","stream":"stdout"}\n')
    assert read(path, case=r"job (\d+)") == {"1": ["job <*> began"]}


def test_logfmt_gives_columns(tmp_path):
    text = (
        'starting up\nts=2 msg="said \\"job=9\\" twice" job=1 level=error\nts=1 job=1 level=info msg=began\n'
    )
    assert read(save(tmp_path / "a.log", text), case="job") == {"1": ["began", 'ERROR|said "job=<*>" twice']}
    bare = save(tmp_path / "b.log", "job=1 state=up\njob=1 state=down\n")
    assert read(bare, case="job") == {"1": ["job=<*> state=up", "job=<*> state=down"]}


def test_json_lines_give_columns_and_a_broken_one_is_a_bad_row(tmp_path):
    lines = ['{"job": {"id": 1}, "msg": "took 3 ms", "level": "warn"}', "  at main()", '{"msg": "idle"}', ""]
    assert read(save(tmp_path / "a.log", "\n".join(lines)), case="job.id") == {"1": ["WARN|took <*>"]}
    assert "line 4" in refusal(save(tmp_path / "a.log", "\n".join(lines) + '{"job\n'), case="job.id")
