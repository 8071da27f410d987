"""What docs/published-limiters.md says of the middlewares is so on a plain Redis, with no lab.

Django's settings are global, so each app runs in a process of its own.
"""

import json
import sys
import textwrap

import pytest

from ratetraps.lab.redis.backends import local_redis
from support import ROOT, needs_redis, run

pytestmark = [pytest.mark.slow, needs_redis]

PYTHON = """
import importlib, json, os, sys, httpx, redis, time_machine
from starlette.testclient import TestClient

clock = time_machine.travel(1_800_000_000, tick=False).start()
app = importlib.import_module(sys.argv[1]).app
store = redis.from_url(os.environ["REDIS_URL"])

def status(address="192.0.2.1", headers=None):
    if "slowapi" in sys.argv[1]:
        client = TestClient(app, client=(address, 1), raise_server_exceptions=False)
    else:
        client = httpx.Client(transport=httpx.WSGITransport(app, False, remote_addr=address))
    return client.get("http://localhost/", headers=headers).status_code

def admitted(requests, *args):
    return [status(*args) for _ in range(requests)].count(200)

def report(*values):
    print(json.dumps(values))
"""
NODE = """
import { once } from "node:events"; import http from "node:http"; import net from "node:net";
const { default: app } = await import(`./${process.argv[1]}.mjs`);
await app.ready?.();
const server = http.createServer(app.routing ?? app).listen(0, "127.0.0.1");
await once(server, "listening");
const statuses = [];
const url = `http://127.0.0.1:${server.address().port}`;
const ask = async () => statuses.push((await fetch(url)).status);
const { port, hostname } = new URL(process.env.REDIS_URL);
const tellRedis = (command) => new Promise((closed) => {
  const redis = net.connect(port, hostname).on("error", () => {}).on("close", closed);
  redis.resume().write(`${command}\\r\\nQUIT\\r\\n`);
});
STEPS
console.log(JSON.stringify(statuses));
process.exit();
"""


def on_plain_redis(*command):
    with local_redis() as port:
        url = f"redis://127.0.0.1:{port}"
        result = run(command, cwd=ROOT / "examples/published", REDIS_URL=url)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def python(app, steps):
    return on_plain_redis(sys.executable, "-c", PYTHON + textwrap.dedent(steps), app)


def node(app, steps):
    return on_plain_redis("node", "--input-type=module", "-e", NODE.replace("STEPS", steps), app)


@pytest.mark.parametrize(
    ("app", "refused"),
    [
        ("slowapi_app", 429),
        ("flask_limiter_app", 429),
        ("drf_app", 429),
        ("django_ratelimit_app", 403),
    ],
)
def test_a_python_app_counts_and_answers_500_without_redis(app, refused):
    steps = """
        counted = admitted(5), status()
        store.shutdown(nosave=True)
        report(*counted, status("192.0.2.2"))
    """
    assert python(app, steps) == [5, refused, 500]


@pytest.mark.parametrize("app", ["express_app", "fastify_app"])
def test_so_does_a_node_app(node_examples, app):
    steps = """
        for (let request = 0; request < 6; request++) await ask();
        await tellRedis("SHUTDOWN NOSAVE");
        await ask();
    """
    assert node(app, steps) == [200] * 5 + [429, 500]


def test_express_never_recovers_from_one_failed_reload(node_examples):
    steps = """
        await ask();
        await tellRedis("SCRIPT FLUSH");
        await ask();
        await tellRedis("SCRIPT FLUSH");
        await tellRedis("ACL SETUSER default -script");
        await ask();
        await tellRedis("ACL SETUSER default +script");
        for (let request = 0; request < 3; request++) await ask();
    """
    assert node("express_app", steps) == [200, 200, 500, 500, 500, 500]


@pytest.mark.parametrize("app", ["slowapi_app", "flask_limiter_app", "drf_app"])
def test_each_address_in_a_64_has_its_own_quota(app):
    assert python(app, "report(admitted(6, '2001:db8::1'), admitted(6, '2001:db8::2'))") == [5, 5]


def test_drf_gives_a_new_quota_for_a_forged_header():
    steps = "report(admitted(6), admitted(6, '192.0.2.1', {'X-Forwarded-For': 'a, 192.0.2.1'}))"
    assert python("drf_app", steps) == [5, 5]


@pytest.mark.parametrize("app", ["drf_app", "django_ratelimit_app"])
def test_a_clock_that_is_ahead_gets_a_second_quota(app):
    assert python(app, "first = admitted(6); clock.shift(90); report(first, admitted(6))") == [5, 5]


def test_slowapi_answers_500_even_when_told_to_swallow_errors():
    steps = """
        app.state.limiter._swallow_errors = True  # what swallow_errors=True sets
        store.shutdown(nosave=True)
        report(status())
    """
    assert python("slowapi_app", steps) == [500]


def test_flask_limiters_fallback_saves_only_one_of_two_requests_that_are_in_flight():
    steps = """
        source = open("flask_limiter_app.py").read()
        exec(source.replace("app=app", "app=app, in_memory_fallback_enabled=True"))
        status()
        store.shutdown(nosave=True)
        send, overtaking = redis.Redis.execute_command, []
        def late_send(*args, **options):
            redis.Redis.execute_command = send
            overtaking.append(status("192.0.2.2"))
            return send(*args, **options)
        redis.Redis.execute_command = late_send
        report(status(), *overtaking)
    """
    assert python("flask_limiter_app", steps) == [500, 200]


def test_drf_admits_two_requests_that_both_read_before_either_writes():
    steps = """
        admitted(4)
        write, overtaking = redis.Redis.set, []
        def late_write(*args, **options):
            redis.Redis.set = write
            overtaking.append(status())
            return write(*args, **options)
        redis.Redis.set = late_write
        report(status(), *overtaking)
    """
    assert python("drf_app", steps) == [200, 200]
