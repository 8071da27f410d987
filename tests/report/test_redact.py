"""Which values a report hides. tests/apps/test_secrets.py plants them in whole audits."""

import json
from pathlib import Path

import pytest

from ratetraps.lab.logs import quote_log
from ratetraps.report.redact import Redactor
from ratetraps.report.secrets import Secrets
from ratetraps.subject.route import Route

TOKEN = "eyJhbGciOi.J9-" + "x" * 600
AWKWARD = "a\\b'c\"é d"


@pytest.fixture(scope="module")
def redactor():
    secrets = Secrets()
    headers = {
        "Authorization": f"Bearer {TOKEN}",
        "Cookie": "session=s3cr3t+1; theme=a",
        "X-Debug": "1",
        "X-Gate": "my big café pass word!",
        "Content-Type": "application/json",
        "X-Format": "text/html",
    }
    body = '{"grant": "refresh", "user": {"pin": 4711, "mail": ["Ana@example.com"]}}'
    secrets.add_route(Route("/login/T04B77x?sig=a%2Fb-c&page=2", headers=headers, body=body))
    for name, value in {
        "DATABASE_URL": "postgres://me:p%40ss@db",
        "USE_AUTH": "true",
        "TOKEN_TTL": "60",
        "DB_PASSWORD": "pw1",
        "REDIS_PASSWORD": "redis",
        "APP_SECRET": AWKWARD,
        "FIRST": "0123456789ab",
        "SECOND": "6789abcdefgh",
    }.items():
        secrets.add_variable(name, value)
    return Redactor(secrets, [Path("/"), Path("/srv"), Path("/srv/api")], include_logs=False)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"INCR rl:{TOKEN}:60 -> 1", "INCR rl:[hidden]:60 -> 1"),
        (f"says: Bearer {TOKEN[:100]}", "says: [hidden]"),
        ("GET my big café pass word! my big cafÃ© pass word!", "GET [hidden] [hidden]"),
        ("GET s3cr3t+1 s3cr3t%2B1", "GET [hidden] [hidden]"),
        ("cannot reach postgres://me:p%40ss@db: true", "cannot reach [hidden]: true"),
        ("wrong password p@ss", "wrong password [hidden]"),
        ("GET rl:pw1 rl:pw12", "GET rl:[hidden] rl:pw12"),
        ("GET 0123456789abcdefgh", "GET [hidden]"),
        ("GET 4711:ana@example.com", "GET [hidden]:[hidden]"),
        ("GET /login/T04B77x?sig=a%2Fb-c&page=2", "GET /login/[hidden]?sig=[hidden]&page=2"),
        ("no route to amqp://me:un@kn/own@mq/1", "no route to amqp://me:[hidden]@mq/1"),
        ("GET http://host:80/users/@ana", "GET http://host:80/users/@ana"),
        ("HELLO 3 AUTH default unknown -> (no reply)", "HELLO 3 AUTH [hidden] -> (no reply)"),
        (
            "[input_value={'a': 'un...n'}, input_type=dict]",
            "[input_value=[hidden], input_type=dict]",
        ),
        ("it warns " + quote_log('a")\nb') + ". Hint", "it warns (log: text left out). Hint"),
        ("no file '/srv/api/a.lua' or /srv/b", "no file '.../a.lua' or .../b"),
        ("GET /srvice/1 /v1/srv", "GET /srvice/1 /v1/srv"),
    ],
)
def test_output_loses_secrets_and_folders_and_nothing_else(redactor, text, shown):
    assert redactor.output(text) == shown


@pytest.mark.parametrize(
    "write",
    [repr, json.dumps, lambda v: repr(v.encode()), lambda v: json.dumps(repr(v))],
    ids=["repr", "json", "bytes", "twice"],
)
def test_an_escaped_value_is_hidden(redactor, write):
    assert redactor.output(write(AWKWARD)).strip("b\"'") == "[hidden]"


def test_the_source_loses_credentials(redactor):
    line = "open('/srv/api', 's3cr3t+1', 'pw1', 'T04B77x')"
    assert redactor.source(line) == "open('/srv/api', '[hidden]', '[hidden]', '[hidden]')"


@pytest.mark.parametrize(
    "line",
    [
        'headers = [("Content-Type", "application/json"), ("Accept", "text/html")]',
        'if grant == "refresh" and cookies["session"] and path == "/login":',
        "import redis",
    ],
)
def test_harmless_values_stay_in_the_source(redactor, line):
    assert redactor.source(line) == line


@pytest.mark.parametrize(
    ("line", "is_secret"),
    [
        ('getenv("REDIS_URL", "redis://:abc@cache:6379")', True),
        ('Redis(password="abc")', True),
        ('db_password: str = "abc"', True),
        ('new Redis({ password: "abc" })', True),
        ('config["SECRET_KEY"] = "abc"', True),
        ('getenv("DB_PASSWORD", "abc")', True),
        ('process.env.DB_PASSWORD ?? "abc"', True),
        ('f"redis://:{abc}@cache"', False),
        ('fields = ["password", "abc"]', False),
        ('key, token = "abc", "abc"', False),
    ],
)
def test_a_password_that_is_written_in_the_source_is_found(line, is_secret):
    (secrets := Secrets()).add_source(line)
    assert Redactor(secrets).source(line) == (
        line.replace("abc", "[hidden]") if is_secret else line
    )


@pytest.mark.parametrize(
    ("name", "content", "value"),
    [
        (".env", "export DB_PASSWORD='a b' # old", "a b"),
        ("prod.conf", r'DB_PASSWORD="a\\b\tc"', r"a\\b\tc"),
        ("config.json", '{"db": {"password": "abc"}}', "abc"),
        ("db_password", "abc\n", "abc"),
    ],
)
def test_a_value_in_a_settings_file_is_found(write, name, content, value):
    (secrets := Secrets()).add_settings_file(write(content, name))
    assert Redactor(secrets).output(f"<{value}>") == "<[hidden]>"
