"""Secrets and e-mail addresses are in nothing that is kept or printed."""

import pyarrow as pa
import pytest

import pdfa_spark
from pdfa_spark.inputs.read import open_log
from pdfa_spark.inputs.secrets import without_secrets
from pdfa_spark.model.reading import Reading
from tests.inputs.helpers import read, reading_of, refusal, save

SECRETS = [
    "connect to postgres://app:{}@db/shop",
    "connect to redis://:a/b,{}@cache",
    "call with api_key={}&page=two",
    "call with X-Api-Key: {}",
    'body {{"password": "two {}", "next": "x"}}',
    'body "{{\\"client_secret\\":\\"{}\\"}}"',
    "header Authorization: Bearer {}",
    "header Authorization: Basic {}",
    "header Cookie: theme=dark; sid={}",
    "run with --db-password {} now",
    "DB_PASS='{}' is set",
    "form password_confirmation={}",
    "with SECRET_KEY_BASE={}",
    "body <wsse:Password>{}</wsse:Password>",
    "body {{'password': b'two {}'}}",
    "header map[Authorization:[Basic {}]]",
    "header ('Authorization', 'Basic {}')",
    "query CREATE USER ann IDENTIFIED BY '{}'",
    "exec curl -s -u ann:{} localhost",
    "exec mysql -u ann -p{} shop",
    'header Authorization: Digest username="ann", response="{}"',
    "call with auth={}&page=two",
    "call /cart;jsessionid={} took long",
    "call /login?next=password%3D{}",
    "your new password is: {}",
    "mail to иван.{}@пример.рф bounced",
    "pushed with ghp_{}abcdefghij",
    "connect as scott/{}@orcl",
    "open jdbc:oracle:thin:scott/a#b@{}@//10.0.0.1:1521/shop",
    "exec sqlplus -s scott/{} as sysdba",
    "dial app:{}@tcp(db:3306)/shop",
    "sent Basic x9{}==",
    "POST https://hooks.slack.com/services/T01/B02/{}",
    "POST https://discord.com/api/webhooks/123/{}",
    "POST https://chat.example.com/hooks/{}8f3k2j4h5g6d7s",
    "POST https://api.telegram.org/bot123:{}/sendMessage",
    "GET /cb?code={}8f3k&state=x",
    "mail to {}@example.com bounced",
    "mail to <first.{}+tag@mail.example.co.uk>",
]
LOG = "".join(
    f"2024-03-01 09:{job:02}:{at:02} INFO job {job} {text.format('swordfish')}\n"
    for job in range(30)
    for at, text in enumerate(SECRETS)
)


@pytest.mark.parametrize("text", SECRETS)
def test_each_kind_is_masked(text):
    (masked,) = without_secrets(pa.array([text.format("swordfish")])).to_pylist()
    assert "swordfish" not in masked and masked[:4] == text[:4]


def test_ordinary_text_is_left_alone():
    texts = ["Failed password for root", "check pass; user unknown", "token expired", "Widget@1b2c at a@b"]
    texts += ["Authorization: denied", "GET http://host:80/users/@me", "bypass=true key=colour"]
    texts += ["check of signature: FAILED", "token=expired for ann", "token_type=refresh"]
    texts += ["Basic authentication failed", "uses actions/checkout@v4", "pull library/nginx@sha256:12ab"]
    texts += ["POST /webhooks/payment_intent_succeeded", "GET /a?code=500", "need babel/core@7.1.0"]
    assert without_secrets(pa.array(texts)).to_pylist() == texts


def test_names_of_events_and_attributes_are_masked_in_any_shape(engine):
    texts = [text.format("sw0rdfish") for text in SECRETS]
    table = {"case": ["a"] * len(texts), "event": texts, "url": texts}
    model = pdfa_spark.learn(table, attributes="url", engine=engine)
    for shown in (read(table, engine=engine), read([texts]), model.score(table, rows="events", keep="url")):
        assert "0rdfish" not in str(shown if isinstance(shown, dict) else shown.to_pylist())
    with open_log(table, attributes="url") as log:
        assert "0rdfish" not in str(log.traces.gather()[0].attributes["url"].names.to_pylist())


def test_plain_names_stay_apart():
    names = ["password:reset", "auth:token:refresh", "Signature: requested", "Bearer Setup", "Basic Check"]
    names += ["ann@example.com", "getty@tty1.service"]
    assert read([names]) == {"1": names}


def test_a_model_of_the_first_edition_masks_what_it_did():
    table = {"case": ["a"], "event": ["GET /cb?token=abc"], "message": ["as scott/tiger@db token=abc"]}
    old = Reading.from_json({})
    for _ in ("as loaded", "after an update"):
        assert read(table, old, event="event") == {"a": ["GET /cb?token=abc"]}
        assert read(table, old, event="message") == {"a": ["as scott/tiger@db token=<*>"]}
        old = Reading.from_json(reading_of(table, reading=old).to_json())


@pytest.mark.parametrize("events", [[], ["--event", r"job \d+ (.*)"], ["--event", "level,message"]])
def test_no_output_holds_a_secret(events, tmp_path, run):
    log, model = save(tmp_path / "a.log", LOG), tmp_path / "model.json"
    odd = save(tmp_path / "b.log", LOG.replace("INFO job 3 mail", "INFO job 3 post"))
    torn = save(tmp_path / "c.log", LOG + "job 1 token=swordfish\n")
    commands = [
        ("learn", log, "--case", r"job (\d+)", *events, "-o", model),
        ("info", model, "--json"),
        ("export", model, "-o", tmp_path / "graph.dot"),
        ("score", model, odd, "--rows", "events", "--keep", "message"),
        ("report", model, odd, "-o", tmp_path / "report.html"),
        ("templates", log),
        ("score", model, torn),
    ]
    results = [run(*command) for command in commands]
    assert [result.code for result in results] == [0] * 6 + [2]
    shown = [result.out + result.err for result in results]
    kept = [(tmp_path / name).read_text() for name in ("report.html", "graph.dot", "model.json")]
    assert not any("swordfish" in text for text in shown + kept)


def test_a_case_may_be_an_address_and_masking_can_be_turned_off(tmp_path):
    path = save(tmp_path / "a.log", "hello ann@example.com\nhello bob@example.com\n")
    assert read(path, case=r"\S+@\S+") == {"ann@example.com": ["hello <*>"], "bob@example.com": ["hello <*>"]}
    assert "token=abc" in read({"case": [1], "message": ["token=abc"]}, keep_secrets=True)["1"]
    assert "ann@" not in refusal({"case": [None], "event": ["ann@example.com"]})
