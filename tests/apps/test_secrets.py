"""Secrets are planted in a limiter in many ways. None may reach the page or the JUnit file."""

import json
import re

import pytest

from pages import code_at, first_row, viewers
from ratetraps.audit.audit import Audit
from ratetraps.audit.page import audit_page
from ratetraps.audit.settings import App
from ratetraps.course.pages import check_page
from ratetraps.course.traps import find_trap
from ratetraps.report import junit
from ratetraps.subject.route import Route
from support import ratetraps

# Each secret has "zq" at its start and its end, so that a part of one is found too.
ENVIRONMENT = {
    "DB_PASSWORD": "zq1",
    "CACHE_URL": "redis://:zq-url-zq@cache:6379/0",
    "SIGNING": "zq\\back\\slash\\zq",
    "LONG": "zq" + "-long" * 60 + "zq",
}
REQUEST = [
    *("--path", "/hooks/zq12path34zq?token=zq-query-zq", "--method", "POST"),
    *("--body", '{"user": {"password": "zq body zq"}}'),
    *("--header", "Authorization: Bearer zq-header-zq"),
    *("--header", "Content-Type: application/json"),
]
# Each limiter logs, sends and stores all its secrets. Its third request raises them. A padding
# puts the start of LONG just before each place at which text is cut for display.
PYTHON = """
import json, logging, os, redis
from urllib.parse import urlsplit
from dotenv import dotenv_values, load_dotenv
load_dotenv("config/production")
FALLBACK = os.getenv("OTHER_URL", "redis://:zq-source-zq@cache:6379")
def count(client, user, *request):
    env = os.environ
    unexported = dotenv_values("config/late")  # as pydantic-settings reads it
    values = [env["FROM_FILE"], unexported["LATE"], env["DB_PASSWORD"], {"a": env["SIGNING"]}]
    values += [urlsplit(url).password for url in (env["CACHE_URL"], FALLBACK)]
    text = " ".join(map(str, [*values, *request]))
    logging.error("only-in-%s %s", "a-log", text)
    client.eval("redis.log(redis.LOG_NOTICE, 'only-in' .. '-a-log', ARGV[1])", 0, text)
    for padding in (280, 380, 480):
        print("." * padding, env["LONG"])
        client.set("padded", "." * padding + env["LONG"])
    if (used := client.incr(f"{user} {text}")) == 3 and not request:
        raise ValueError(text.ljust(380, ".") + env["LONG"] * 9)
    return used
def allow(redis, user, limit):
    return count(redis, user) <= limit
def app(environ, start_response):
    body = json.load(environ["wsgi.input"])
    request = [environ[name] for name in ("PATH_INFO", "QUERY_STRING", "HTTP_AUTHORIZATION")]
    used = count(client, environ["REMOTE_ADDR"], body, *request)
    start_response("200 OK" if used <= 3 else "429 No", [("Content-Type", "application/json")])
    return []
client = redis.from_url(os.environ.get("REDIS_URL", FALLBACK))
"""
NODE = """
import fs from "node:fs"; import { inspect } from "node:util"; import Redis from "ioredis";
const env = process.env;
const read = (path) => fs.readFileSync(path, "utf8").trim().split("=")[1];
env.FROM_FILE = read("config/production"); // as dotenv does
const FALLBACK = env.OTHER_URL ?? "redis://:zq-source-zq@cache:6379";
async function count(client, user, ...request) {
  const values = [env.FROM_FILE, read("config/late"), env.DB_PASSWORD, inspect({ a: env.SIGNING })];
  const passwords = [env.CACHE_URL, FALLBACK].map((url) => new URL(url).password);
  const text = [...values, ...passwords, ...request].join(" ");
  console.error("only-in-%s %s", "a-log", text);
  await client.eval("redis.log(redis.LOG_NOTICE, 'only-in' .. '-a-log', ARGV[1])", 0, text);
  for (const padding of [280, 380, 480]) {
    console.log(".".repeat(padding), env.LONG);
    await client.set("padded", ".".repeat(padding) + env.LONG);
  }
  const used = await client.incr(`${user} ${text}`);
  if (used === 3 && !request.length) throw new Error(text.padEnd(380, ".") + env.LONG.repeat(9));
  return used;
}
export const allow = async (redis, user, limit) => (await count(redis, user)) <= limit;
let client;
export default (request, response) => request.on("data", async (body) => {
  client ??= new Redis(env.REDIS_URL);
  const { url, headers, socket } = request;
  const used = await count(client, socket.remoteAddress, body, url, headers.authorization);
  response.writeHead(used <= 3 ? 200 : 429, { "Content-Type": "application/json" }).end();
});
"""


def leaks(text):
    return re.findall(r".{0,30}zq.{0,30}", re.sub(r"'sha256-.*?'", "", text))


@pytest.mark.slow
@pytest.mark.parametrize("logs", [[], ["--include-logs"]], ids=["default", "include-logs"])
@pytest.mark.parametrize(
    "target",
    [
        ["mine.py"],
        ["mine.mjs"],
        ["--app", "mine:app", *REQUEST],
        ["--app", "mine.mjs", *REQUEST],
    ],
    ids=["python-file", "node-file", "python-app", "node-app"],
)
def test_no_planted_secret_reaches_a_report(tmp_path, write, with_packages, target, logs):
    write(PYTHON)
    write(NODE, "mine.mjs")
    write("FROM_FILE=zq-dotenv-zq", "config/production")
    write("LATE=zq-unexported-zq", "config/late")
    promise = "expiry" if "--app" in target else "basics"
    result = ratetraps(
        *("audit", *target, "--limit", 3, "--period", 60, "--replay", promise, "--json"),
        *("--html", "page.html", "--junit", "audit.xml", *logs),
        cwd=tmp_path,
        **ENVIRONMENT,
    )
    assert json.loads(result.stdout)["promises"][0]["verdict"] == "broken", result.stdout
    assert leaks(result.stdout), "the terminal shows them, so they were planted"
    page, xml = ((tmp_path / name).read_text("utf-8") for name in ("page.html", "audit.xml"))
    for report in (page, xml):
        assert leaks(report) == []
        assert "[hidden]" in report
        assert ("only-in-a-log" in report) == bool(logs)
        assert ("logs at level error, line " in report) != bool(logs)
    [viewer] = viewers(page)
    assert "only-in-%s" in code_at(
        viewer, first_row(viewer, "warns" if logs else "logs at level e")
    )
    assert '"application/json"' in "".join(viewer["source"]["lines"])


@pytest.mark.parametrize(
    ("status", "detail"),
    [
        (200, "was logged for an admitted request"),
        (500, "fails while Redis works"),
    ],
)
def test_log_text_in_a_verdict_is_left_out(lab, write, status, detail):
    path = write(f"""
        import logging, os, redis
        client = redis.from_url(os.environ["REDIS_URL"])
        def app(environ, start_response):
            logging.warning("only-in-%s", "a-log")
            try:
                used = client.incr(environ["REMOTE_ADDR"])
            except redis.RedisError:
                used = 0
            start_response("{status}" if used <= 5 else "429", [])
            return []
    """)
    job = Audit(App(f"{path}:app", Route()), 5, 60)
    [verdict] = job.run(lab, "alert")
    assert detail in verdict.detail
    assert "only-in-a-log" in verdict.detail
    page = audit_page(lab, job, [verdict], None, None, include_logs=False)
    xml = junit.document("app", [verdict], job.redactor(lab, include_logs=False), {}).decode()
    for report in (page, xml):
        assert ("only-in-a-log" in report, "(log: text left out)" in report) == (False, True)


def test_a_check_keeps_its_log_text_and_hides_the_secrets_in_it(lab, write):
    settings = write("DB_PASSWORD=zq1", "settings")
    path = write(f"""
        from dotenv import dotenv_values
        def allow(redis, user, limit, period):
            print("password is", dotenv_values("{settings}")["DB_PASSWORD"])
            return True
    """)
    trap = find_trap("double_spend")
    [viewer] = viewers(check_page(lab, trap, path, list(trap.grade(lab, path, "basics")), None))
    assert first_row(viewer, "says")["text"] == "says: password is [hidden]"


def test_include_logs_needs_a_report():
    result = ratetraps("audit", "mine.py", "--include-logs")
    assert (result.returncode, "needs --html or --junit" in result.stderr) == (2, True)
