"""examples/api.py over real HTTP, as four uvicorn processes on one Redis."""

import json
import os
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, closing
from http.client import HTTPConnection

import pytest

from ratetraps.lab.redis.backends import free_port, local_redis
from ratetraps.lab.supervised import SupervisedProcess
from support import ROOT, needs_redis, run

pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")
pytestmark = [needs_redis, pytest.mark.slow]

UVICORN = [sys.executable, "-m", "uvicorn", "--app-dir", str(ROOT / "examples"), "api:app"]
UVICORN += ["--workers", "4", "--no-proxy-headers", "--host", "127.0.0.1"]
ANA, BO = {"X-API-Key": "demo-key-ana"}, {"X-API-Key": "demo-key-bo"}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def ask(line, headers, path="/charges", method="GET"):
    line.request(method, path, headers=headers)
    response = line.getresponse()
    response.body = json.loads(response.read())
    return response


def counted(line, name):
    return ask(line, {}, "/metrics").body["decisions"].get(name, 0)


class Api:
    """`lines` has one open connection to each process, so a test chooses which of them serves."""

    def __init__(self, folder, stack):
        self.flags, self.stack, self.port = folder / "flags", stack, free_port()
        self.flags.mkdir()
        self.redis = stack.enter_context(ExitStack())
        self.redis_port = self.redis.enter_context(local_redis())
        patient = ["--timeout-keep-alive", "600", "--timeout-worker-healthcheck", "600"]
        command = [*UVICORN, *patient, "--no-access-log", "--port", str(self.port)]
        env = {"REDIS_URL": f"redis://127.0.0.1:{self.redis_port}", "REDIS_TIMEOUT": "60"}
        with chdir(folder):
            stack.callback(SupervisedProcess(command, env).stop)
        self.processes = {}
        wait_for(self.meet_a_process)
        self.lines = list(self.processes.values())

    def connect(self):
        return self.stack.enter_context(closing(HTTPConnection("127.0.0.1", self.port, 120)))

    def meet_a_process(self):
        line = self.connect()
        try:
            process = ask(line, {}, "/metrics").body["process"]
        except ConnectionRefusedError:
            return False
        if self.processes.setdefault(process, line) is not line:
            line.close()
        return len(self.processes) == 4

    def on_every_process(self, work):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(work, self.lines))

    def restart_redis(self):
        self.redis.close()
        self.redis.enter_context(local_redis("--port", str(self.redis_port)))

    def wait_until_all_use_redis(self):
        for line in self.lines:
            wait_for(lambda line=line: "x-ratelimit-limit" in ask(line, BO).headers)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ExitStack() as stack:
        yield Api(tmp_path_factory.mktemp("api"), stack)


@pytest.fixture
def api(running):
    for flag in running.flags.iterdir():
        flag.unlink()
    running.restart_redis()
    running.wait_until_all_use_redis()
    return running


def flood(api, headers):
    """Forty requests to each process, all four at once. Gives how many had each status."""
    each = api.on_every_process(lambda line: [ask(line, headers()).status for _ in range(40)])
    return Counter(status for statuses in each for status in statuses)


def test_four_processes_admit_exactly_the_limit(api):
    (api.flags / "concurrency").write_text("off")  # so that each 429 is the rate's
    before = [counted(line, "rate.allowed") for line in api.lines]
    remaining = [ask(line, ANA).headers["x-ratelimit-remaining"] for line in api.lines]
    assert remaining == ["99", "98", "97", "96"]
    assert flood(api, lambda: ANA) == {200: 96, 429: 64}
    admitted = [
        counted(line, "rate.allowed") - n for line, n in zip(api.lines, before, strict=True)
    ]
    assert (sum(admitted), all(admitted)) == (100, True)
    assert ask(api.lines[0], ANA, method="POST").status == 429
    assert ask(api.lines[0], BO, method="POST").status == 200


def test_made_up_keys_and_forwarding_headers_earn_no_new_quota(api):
    def disguise():
        return {"X-API-Key": os.urandom(8).hex(), "X-Forwarded-For": f"192.0.2.{os.urandom(1)[0]}"}

    (api.flags / "concurrency").write_text("off")
    assert flood(api, disguise) == {200: 100, 429: 60}


def test_a_report_is_charged_to_both_of_its_quotas(api):
    paths = ["/report", "/charges"]
    left = [ask(api.lines[0], ANA, path).headers["x-ratelimit-remaining"] for path in paths]
    assert left == ["19", "98"]


def test_a_flag_file_switches_every_process(api):
    (api.flags / "concurrency").write_text("off")
    flood(api, lambda: ANA)
    for mode, status in [("off", 200), ("dark", 200), ("enforce", 429)]:
        (api.flags / "rate").write_text(f"{mode}\n")
        assert [ask(line, ANA).status for line in api.lines] == [status] * 4
    assert [counted(line, "rate.would_refuse") for line in api.lines] == [1] * 4


def test_the_flag_file_works_with_redis_down(api):
    api.redis.close()
    for mode, tried in [("off", 0), ("enforce", 1)]:
        (api.flags / "rate").write_text(mode)
        for line in api.lines:
            before = counted(line, "rate.without_redis")
            # Each process has heard of bo from this Redis, and of ana from an earlier test's.
            assert ask(line, BO).status == 200
            assert counted(line, "rate.without_redis") - before == tried


def test_killing_redis_under_load_causes_no_5xx_and_limiting_resumes(api):
    stop, seen = threading.Event(), {line: [] for line in api.lines}

    def load(line):
        deadline = time.monotonic() + 300
        while not stop.is_set() and len(seen[line]) < 100_000 and time.monotonic() < deadline:
            response = ask(line, ANA)
            seen[line].append((response.status, "x-ratelimit-limit" in response.headers))

    def wait_until_all_answer(answer):
        marks = {line: len(answers) for line, answers in seen.items()}
        wait_for(lambda: all(answer in seen[line][mark:] for line, mark in marks.items()))

    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load, line) for line in api.lines]
        try:
            wait_until_all_answer((429, True))
            api.redis.close()  # with SIGKILL
            wait_until_all_answer((429, False))  # each process has admitted a quota by itself
            api.restart_redis()
            wait_until_all_answer((429, True))
        finally:
            stop.set()
    assert [load.exception() for load in loads] == [None] * 4
    answers = Counter(answer for answers in seen.values() for answer in answers)
    assert {status for status, _ in answers} == {200, 429}
    assert answers[200, True] == 200  # one quota from each Redis


def test_without_a_redis_url_it_stops_and_says_why():
    assert "Set REDIS_URL" in run(UVICORN, "--port", free_port(), REDIS_URL="").stderr


def test_with_a_wrong_password_it_stops_and_says_why():
    with local_redis("--requirepass", "right") as port:
        url = f"redis://:wrong@127.0.0.1:{port}"
        result = run(UVICORN, "--workers", 1, "--port", free_port(), REDIS_URL=url)
    assert (result.returncode, "AuthenticationError" in result.stderr) == (3, True)
