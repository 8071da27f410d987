"""The WSGI middleware under real gunicorn workers of each kind."""

import socket
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from limiters import PATIENT, until
from ratetraps.lab.redis.backends import free_port
from ratetraps.lab.supervised import SupervisedProcess

pytest.importorskip("gunicorn")
pytest.importorskip("gevent")
pytestmark = pytest.mark.slow

APP = """
import os, time
from ratetraps.limiter import *

def hello(environ, start_response):
    time.sleep(0.01)
    start_response("200 OK", [])
    return [b"hello"]

rate = Limiter(os.environ["REDIS_URL"], SlidingLog(100, 86400), timeout=60)
slots = ConcurrencyLimiter(os.environ["REDIS_URL"], 1000, lease=3600, timeout=60)
# With --preload, the master now has connections, locks and a thread for the workers to inherit.
rate.check()
with slots.slot("master"):
    pass
app = WSGIRateLimitMiddleware(
    hello, user=lambda environ: environ["PATH_INFO"], rate=rate, concurrency=slots
)
"""


def get(port, path):
    """The status, and whether Redis decided it."""
    with closing(HTTPConnection("127.0.0.1", port, PATIENT)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        response.read()
        return response.status, "x-ratelimit-limit" in response.headers


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["plain", "preload"])
@pytest.mark.parametrize("worker", ["sync", "gthread --threads 16", "gevent"])
def test_two_workers_admit_exactly_the_limit_and_ride_out_an_outage(
    network, admin, write, worker, preload
):
    def flood(user):
        with ThreadPoolExecutor(50) as pool:
            return Counter(pool.map(lambda _: get(port, user), range(300)))

    port = free_port()
    command = [sys.executable, "-m", "gunicorn", "--chdir", str(write(APP, "app.py").parent)]
    command += ["-b", f"127.0.0.1:{port}", "-w", "2", "-t", "600", "-k", *worker.split(), *preload]
    command += ["--no-control-socket", "--log-file", "/dev/null", "app:app"]
    server = SupervisedProcess(command, {"REDIS_URL": network.url})
    try:
        until(lambda: is_listening(port))
        assert flood("/ana") == {(200, True): 100, (429, True): 200}
        until(lambda: admin.keys("*concurrency*") == [])
        until(lambda: admin.info()["connected_clients"] >= 5)  # so both workers have started

        network.fault = "hang up"
        answers = flood("/ben")
        assert answers.keys() == {(200, False), (429, False)}
        assert 100 <= answers[200, False] <= 200  # a quota in each worker

        network.fault = None
        until(lambda: flood("/ana") == {(429, True): 300})
    finally:
        server.stop()
