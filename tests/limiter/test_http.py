"""What a client sees of either middleware: headers, preflights, and when its slot is free again."""

import asyncio
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from limiters import DAY, PATIENT
from ratetraps.limiter import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    AsyncLimiter,
    ConcurrencyLimiter,
    FleetShedder,
    LeakyBucket,
    Limiter,
    RateLimitMiddleware,
    SlidingLog,
    TokenBucket,
    WSGIRateLimitMiddleware,
)
from support import run

PREFLIGHT = {"origin": "https://shop.test", "access-control-request-method": "PUT"}


class Site:
    """An app behind a middleware. The app sends `status`, `headers` and then `chunks`. `on_send` is
    called as each part leaves for the client."""

    def __init__(self, url, stack):
        self.url, self.stack, self.layers = url, stack, {}
        self.status, self.headers, self.chunks = 200, [], [b"hello"]
        self.on_send = lambda: None

    def add(self, layer, *settings):
        made = self.KINDS[layer](self.url, *settings, timeout=PATIENT)
        self.stack.callback(self.close, made)
        self.layers[layer] = made


class Wsgi(Site):
    KINDS = {"rate": Limiter, "concurrency": ConcurrencyLimiter, "fleet": FleetShedder}  # noqa: RUF012

    def close(self, layer):
        layer.close()

    def app(self, environ, start_response):
        start_response(f"{self.status} Some phrase", self.headers)
        return iter(self.chunks)

    def ask(self, method="GET", headers=()):
        response = SimpleNamespace(body=b"")

        def start_response(status, headers, exc_info=None):
            response.status, response.headers = int(status[:3]), dict(headers)

        environ = {f"HTTP_{n.upper().replace('-', '_')}": v for n, v in dict(headers).items()}
        environ["CONTENT_LENGTH"] = environ.pop("HTTP_CONTENT_LENGTH", "")
        site = WSGIRateLimitMiddleware(self.app, user=lambda _: "ana", **self.layers)
        for chunk in site(environ | {"REQUEST_METHOD": method}, start_response):
            self.on_send()
            response.body += chunk
        self.on_send()  # the end of a chunked body
        return response


class Asgi(Site):
    KINDS = {  # noqa: RUF012
        "rate": AsyncLimiter,
        "concurrency": AsyncConcurrencyLimiter,
        "fleet": AsyncFleetShedder,
    }

    def close(self, layer):
        asyncio.run(layer.aclose())

    async def app(self, scope, receive, send):
        headers = ((name.encode(), value.encode()) for name, value in self.headers)
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        for chunk in self.chunks:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})

    def ask(self, method="GET", headers=()):
        response = SimpleNamespace(body=b"")

        async def send(message):
            if "status" in message:
                response.status = message["status"]
                response.headers = {n.decode(): v.decode() for n, v in message["headers"]}
            else:
                self.on_send()
                response.body += message.get("body", b"")

        lines = [(name.title().encode(), value.encode()) for name, value in dict(headers).items()]
        site = RateLimitMiddleware(self.app, user=lambda _: "ana", **self.layers)
        asyncio.run(site({"type": "http", "method": method, "headers": lines}, None, send))
        return response


@pytest.fixture(params=[Wsgi, Asgi])
def site(request, url, clock):
    with ExitStack() as stack:
        yield request.param(url, stack)


@pytest.mark.parametrize(
    ("method", "status", "length", "held"),
    [
        ("GET", 200, None, [2, 2, 0]),
        ("GET", 200, "4", [2, 0, 0]),
        ("HEAD", 200, "4", [0, 0, 0]),
        ("GET", 304, None, [0, 0, 0]),
    ],
)
def test_slots_are_free_before_the_client_has_the_whole_response(
    site, admin, method, status, length, held
):
    site.add("concurrency", 1)
    site.add("fleet", 10)
    seen = []
    site.status, site.chunks = status, [b"ab", b"cd"]
    site.headers = [("Content-Length", length)] if length else []
    site.on_send = lambda: seen.append(len(admin.keys("{rt*")))
    assert site.ask(method).headers == dict(site.headers)
    assert seen == held


def test_a_background_task_keeps_no_slot(url, admin):
    responses = pytest.importorskip("starlette.responses")
    from starlette.background import BackgroundTask

    async def main():
        async def send(_):
            pass

        seen = []
        app = responses.Response("ok", background=BackgroundTask(lambda: seen.append(admin.keys())))
        async with AsyncConcurrencyLimiter(url, 1, timeout=PATIENT) as slots:
            site = RateLimitMiddleware(app, user=lambda _: "ana", concurrency=slots)
            await site({"type": "http", "method": "GET"}, None, send)
        return seen

    assert asyncio.run(main()) == [[]]


def test_a_browser_gets_its_whole_quota_and_can_then_read_the_429(site):
    site.add("rate", TokenBucket(10, DAY))
    pairs = [(site.ask("OPTIONS", PREFLIGHT).status, site.ask("PUT").status) for _ in range(12)]
    assert pairs == [(200, 200)] * 10 + [(200, 429)] * 2


def test_a_flood_of_preflights_is_bounded_and_leaves_the_quota_whole(site):
    site.add("rate", TokenBucket(4, DAY), SlidingLog(4, DAY))
    assert [site.ask("OPTIONS", PREFLIGHT).status for _ in range(30)] == [200] * 20 + [429] * 10
    assert site.ask().headers["x-ratelimit-remaining"] == "3"


def test_a_preflight_takes_no_slot_of_the_users(site, admin):
    site.add("rate", TokenBucket(10, DAY))
    site.add("concurrency", 1)
    admin.zadd("{rt:ana}concurrency1:concurrency", {"a running request": 10**15})
    assert [site.ask("OPTIONS", PREFLIGHT).status, site.ask().status] == [200, 429]


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("OPTIONS", {"origin": "https://shop.test"}),
        ("POST", PREFLIGHT),
        ("OPTIONS", PREFLIGHT | {"content-length": "20"}),
        ("OPTIONS", PREFLIGHT | {"transfer-encoding": "chunked"}),
        ("OPTIONS", PREFLIGHT | {"authorization": "Basic guess"}),
        ("OPTIONS", PREFLIGHT | {"cookie": "session=1"}),
    ],
)
def test_a_request_that_only_looks_like_a_preflight_is_charged(site, method, headers):
    site.add("rate", TokenBucket(1, DAY))
    assert [site.ask(method, headers).status for _ in range(2)] == [200, 429]


def test_with_two_exhausted_rules_the_headers_are_about_the_one_that_lasts(site):
    site.add("rate", SlidingLog(2, 60), SlidingLog(2, 3600, name='über "x"'))
    *_, last, refused = (site.ask().headers for _ in range(3))
    name = '"%C3%BCber%20%22x%22-2-per-3600s"'
    assert (refused["retry-after"], refused["x-ratelimit-reset"]) == ("3600", "3600")
    assert refused["ratelimit"] == last["ratelimit"] == f"{name};a=0;w=3600;r=0;t=3600"
    assert refused["ratelimit-policy"] == f'"2-per-60s";q=2;w=60, {name};q=2;w=3600'


def test_a_refusals_window_ends_when_retry_after_does(site):
    site.add("rate", TokenBucket(2, 60))
    first, _, refused = (site.ask().headers for _ in range(3))
    assert first["ratelimit"] == '"2-per-60s";a=1;w=30;r=1;t=30'
    assert (refused["retry-after"], refused["x-ratelimit-reset"]) == ("30", "60")
    assert refused["ratelimit"] == '"2-per-60s";a=0;w=30;r=0;t=30'


def test_a_leaky_bucket_advertises_its_limit_and_a_window_is_whole_seconds(site):
    site.add("rate", LeakyBucket(100, 0.5))
    headers = site.ask().headers
    assert headers["x-ratelimit-limit"] == "100"
    assert headers["ratelimit-policy"] == '"100-per-0.5s";q=100'


def test_a_refused_head_has_the_headers_of_a_get_and_no_body(site):
    site.add("rate", TokenBucket(1, DAY))
    _, get, head = site.ask(), site.ask(), site.ask("HEAD")
    assert (head.status, head.headers, head.body) == (429, get.headers, b"")


TYPED = """
from typing import Any
from ratetraps.limiter import *

app: Any = None
plain = Limiter("", TokenBucket(1, 1), on_decision=None, credential_provider=None)
awaited = AsyncLimiter("", TokenBucket(1, 1))
RateLimitMiddleware(app, user=client_address, rate=awaited)
WSGIRateLimitMiddleware(app, user=client_address, rate=plain)
RateLimitMiddleware(app, user=client_address, rate=plain)  # type: ignore[arg-type]
WSGIRateLimitMiddleware(app, user=client_address, rate=awaited)  # type: ignore[arg-type]
"""


@pytest.mark.slow
def test_the_type_hints_accept_what_runs_and_reject_the_wrong_kind_of_limiter(write):
    """Strict mypy also reports an `ignore` that it does not need."""
    result = run([sys.executable, "-m", "mypy", "--strict"], write(TYPED))
    assert result.returncode == 0, result.stdout
