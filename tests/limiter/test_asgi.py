"""The ASGI middleware, called as an ASGI server calls it, under FastAPI and Starlette."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from types import SimpleNamespace

import pytest

from ratetraps.limiter import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    AsyncLimiter,
    Decision,
    LeakyBucket,
    Limiter,
    Priority,
    RateLimitMiddleware,
    TokenBucket,
    WorkerShedder,
    client_address,
    workers,
)

fastapi = pytest.importorskip("fastapi")
applications = pytest.importorskip("starlette.applications")
responses = pytest.importorskip("starlette.responses")

DAY = 86400
QUOTA = ["x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset"]


class Request:
    """One request in progress. `started` is set by the response's start, or by its failure."""

    def __init__(self, app, path="/", method="GET", address="192.0.2.1", headers=()):
        self.started, self.inbox, self.body = asyncio.Event(), asyncio.Queue(), b""
        self.inbox.put_nowait({"type": "http.request"})
        scope = {"type": "http", "method": method, "path": path, "query_string": b""}
        scope |= {"client": (address, 5), "headers": list(headers)}
        self.task = asyncio.create_task(app(scope, self.inbox.get, self.send))
        self.task.add_done_callback(lambda _: self.started.set())

    async def send(self, message):
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self.headers = {name.decode(): value.decode() for name, value in message["headers"]}
            assert len(self.headers) == len(message["headers"]), "a header came twice"
            self.started.set()
        self.body += message.get("body", b"")

    @property
    def detail(self):
        assert self.headers["content-type"] == "application/json"
        assert self.headers["content-length"] == str(len(self.body))
        return json.loads(self.body)["detail"]


class Site:
    def __init__(self, framework, url, run):
        self.url, self.run, self.stack = url, run, AsyncExitStack()
        self.finish, self.life, self.streams = asyncio.Event(), [], []

        @asynccontextmanager
        async def lifespan(_):
            self.life.append("up")
            yield
            self.life.append("down")

        async def chunks():
            yield b"first "
            await self.finish.wait()
            yield b"last"

        async def hello(_):
            return responses.PlainTextResponse("hello")

        async def stream(_):
            return responses.StreamingResponse(chunks())

        async def broken(_):
            raise KeyError

        async def socket(websocket):
            await websocket.accept()

        self.app = framework(lifespan=lifespan)
        for path, endpoint in {"/": hello, "/stream": stream, "/broken": broken}.items():
            self.app.router.add_route(path, endpoint, methods=["GET", "POST"])
        self.app.router.add_websocket_route("/socket", socket)

    def layer(self, kind, *settings, **options):
        layer = kind(self.url, *settings, timeout=60, **options)
        return self.run(self.stack.enter_async_context(layer))

    def rate(self, limit, **options):
        return self.layer(AsyncLimiter, TokenBucket(limit, DAY), **options)

    def concurrency(self, limit, **options):
        return self.layer(AsyncConcurrencyLimiter, limit, DAY, **options)

    def fleet(self, limit, **options):
        return self.layer(AsyncFleetShedder, limit, 0, DAY, **options)

    def limit(self, user=client_address, **layers):
        self.app.add_middleware(RateLimitMiddleware, user=user, **layers)

    def ask(self, *where, **options):
        async def ask():
            await (request := Request(self.app, *where, **options)).task
            return request

        return self.run(ask())

    def begin_stream(self, **options):
        async def begin():
            await (request := Request(self.app, "/stream", **options)).started.wait()
            return request

        self.streams.append(self.run(begin()))
        return self.streams[-1]

    def end_streams(self):
        self.finish.set()
        while self.streams:
            self.run(asyncio.wait([self.streams.pop().task]))


@pytest.fixture(params=[fastapi.FastAPI, applications.Starlette])
def site(request, url):
    with asyncio.Runner() as runner:
        site = Site(request.param, url, lambda work: runner.run(asyncio.wait_for(work, 60)))
        yield site
        site.end_streams()
        site.run(site.stack.aclose())


@pytest.fixture
def overloaded(monkeypatch):
    """A shedder that sheds all of test mode and GETs, and nothing else."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(workers, "time", clock)
    shedder = WorkerShedder(lambda: 1)
    for clock.now in range(89):
        with shedder.slot(Priority.CRITICAL):
            pass
    return shedder


def test_the_quota_counts_down_to_a_429(site):
    site.limit(rate=site.rate(2))
    first, second, third = (site.ask() for _ in range(3))
    assert (first.status, first.body) == (200, b"hello")
    assert [first.headers[name] for name in QUOTA] == ["2", "1", "43200"]
    assert (second.headers["x-ratelimit-remaining"], "retry-after" in second.headers) == (
        "0",
        False,
    )
    assert (third.status, third.headers["x-ratelimit-remaining"]) == (429, "0")
    assert "Slow down" in third.detail
    assert 0 < int(third.headers["retry-after"]) <= DAY / 2 < int(third.headers[QUOTA[2]])
    assert site.ask(address="192.0.2.2").status == 200


@pytest.mark.parametrize(("seconds", "header"), [(0, "1"), (1e-9, "1"), (1, "1"), (1.001, "2")])
def test_retry_after_is_rounded_up_and_never_0(site, seconds, header):
    async def hit(*_, **__):
        return Decision(False, retry_after=seconds, limit=1)

    rate = site.rate(1)
    rate.hit = hit
    site.limit(rate=rate)
    assert site.ask().headers["retry-after"] == header


@pytest.mark.parametrize(
    ("layer", "status", "words"), [("concurrency", 429, "at once"), ("fleet", 503, "overloaded")]
)
def test_a_refusal_for_want_of_a_slot_spends_no_token(site, layer, status, words):
    site.limit(rate=site.rate(10), **{layer: getattr(site, layer)(1)})
    site.begin_stream()
    for refused in [site.ask() for _ in range(3)]:
        assert (refused.status, refused.headers["retry-after"]) == (status, "1")
        assert words in refused.detail
        assert not refused.headers.keys() & QUOTA
    site.end_streams()
    assert site.ask().headers["x-ratelimit-remaining"] == "8"


def test_a_shed_request_gets_503_and_never_reaches_redis(site, admin, overloaded):
    site.limit(rate=site.rate(10), concurrency=site.concurrency(1), workers=overloaded)
    shed = site.ask()
    assert (shed.status, shed.headers["retry-after"], admin.keys()) == (503, "5", [])
    assert "overloaded" in shed.detail
    assert site.ask("/", "POST").status == 200


def test_a_refusal_gives_back_the_slots_of_earlier_layers(site, admin):
    site.limit(rate=site.rate(1), concurrency=site.concurrency(1), fleet=site.fleet(1))
    assert [site.ask().status for _ in range(3)] == [200, 429, 429]
    assert len(admin.keys()) == 1  # the bucket


def test_a_critical_request_passes_a_full_fleet_but_not_its_quota(site):
    def priority(scope):
        return Priority.CRITICAL if scope["method"] == "POST" else Priority.GET

    site.limit(rate=site.rate(2), fleet=site.fleet(1), priority=priority)
    site.begin_stream()
    assert [site.ask("/", method).status for method in ("GET", "POST", "POST")] == [503, 200, 429]


def test_a_cost_beyond_the_whole_quota_is_not_told_to_retry(site):
    site.limit(rate=site.rate(5), cost=lambda scope: 6 if scope["method"] == "POST" else 2)
    refused = site.ask("/", "POST")
    assert (refused.status, "retry-after" in refused.headers) == (429, False)
    assert "whole quota" in refused.detail
    assert site.ask().headers["x-ratelimit-remaining"] == "3"


def test_a_cost_of_0_is_free(site):
    site.limit(rate=site.rate(1), cost=lambda scope: int(scope["method"] == "POST"))
    methods = ["GET", "POST", "POST", "GET"]
    assert [site.ask("/", method).status for method in methods] == [200, 200, 429, 200]


def test_rules_can_be_chosen_for_each_request(site):
    async def rules(scope):
        return {"192.0.2.1": [TokenBucket(3, DAY)], "192.0.2.2": []}.get(scope["client"][0])

    site.limit(rate=site.rate(1), rules=rules)
    statuses = [[site.ask(address=f"192.0.2.{n}").status for _ in range(5)] for n in (1, 2, 3)]
    assert [own.count(200) for own in statuses] == [3, 5, 1]


def test_an_exhausted_user_takes_no_room_in_the_fleet(site):
    asked = []
    site.limit(rate=site.rate(1), fleet=site.fleet(2, on_decision=lambda *_: asked.append(1)))
    site.ask()

    async def crowd():
        requests = [Request(site.app) for _ in range(100)]
        requests.insert(50, Request(site.app, address="192.0.2.2"))
        await asyncio.gather(*(request.task for request in requests))
        return [request.status for request in requests]

    assert (site.run(crowd()), len(asked)) == ([429] * 50 + [200] + [429] * 50, 2)


def test_a_shed_request_that_dark_launch_did_not_charge_is_not_refunded(site):
    site.limit(rate=(rate := site.rate(1, mode="dark")), fleet=site.fleet(1))
    site.begin_stream()
    assert site.ask().status == 503
    assert site.run(rate.peek("192.0.2.1")).remaining == 0


def test_a_waiting_request_holds_no_fleet_slot_or_worker_and_ends_with_its_client(
    site, admin, monkeypatch
):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(workers, "time", clock)
    rate, shedder = site.layer(AsyncLimiter, LeakyBucket(1, DAY, queue=1)), WorkerShedder(1)
    site.limit(rate=rate, concurrency=site.concurrency(5), fleet=site.fleet(1), workers=shedder)
    assert site.ask().status == 200

    async def begin_waiting():
        request = Request(site.app)
        while not request.inbox.empty():  # until the middleware listens for the client
            await rate.peek("anyone")
        return request

    waiting = site.run(begin_waiting())
    assert site.ask().status == 429
    for clock.now in range(10, 200, 20):
        assert site.ask(address=f"192.0.2.{clock.now}").status == 200
    waiting.inbox.put_nowait({"type": "http.disconnect"})
    site.run(waiting.task)
    assert (hasattr(waiting, "status"), admin.keys("*concurrency*")) == (False, [])


@pytest.mark.parametrize("chunks", [1, 3, 100])
def test_a_request_that_has_waited_gets_its_whole_body_and_little_was_read_ahead(site, chunks):
    unread, sent = [], [bytes([n]) * 10_000 for n in range(chunks)]

    async def echo(scope, receive, send):
        unread.append(request.inbox.qsize())
        await send({"type": "http.response.start", "status": 200, "headers": []})
        for _ in range(chunks + 1):
            await send({"type": "http.response.body", "body": (await receive()).get("body", b"")})

    async def hit(*_, **__):
        return Decision(True, wait=0.01)

    async def ask():
        nonlocal request
        request = Request(site.app)
        for chunk in sent:
            request.inbox.put_nowait({"type": "http.request", "body": chunk})
        await request.task

    request, rate = None, site.rate(1)
    rate.hit = hit
    site.app = RateLimitMiddleware(echo, user=client_address, rate=rate)
    site.run(ask())
    assert (request.body, unread) == (b"".join(sent), [max(0, chunks - 7)])


def test_forwarding_headers_are_ignored(site):
    site.limit(rate=site.rate(1))
    names = [b"x-forwarded-for", b"x-real-ip", b"forwarded"]
    asked = [site.ask(headers=[(name, b"192.0.2.%d" % n) for name in names]) for n in (7, 8)]
    assert [request.status for request in asked] == [200, 429]


def test_an_async_user_function_can_exempt_a_request(site):
    async def user(scope):
        return None if scope["method"] == "POST" else "ana"

    site.limit(user, rate=site.rate(1), concurrency=site.concurrency(1))
    site.begin_stream()
    assert [site.ask("/", method).status for method in ("GET", "POST", "POST")] == [429, 200, 200]


def test_a_failing_user_function_is_no_way_past_the_limit(site):
    site.limit(lambda scope: scope["missing"], rate=site.rate(1))
    with pytest.raises(KeyError, match="missing"):
        site.ask()


@pytest.mark.parametrize("mode", ["dark", "off"])
def test_layers_that_do_not_enforce_leave_the_response_as_it_was(site, overloaded, mode):
    overloaded.mode = mode
    layers = {name: getattr(site, name)(1, mode=mode) for name in ("rate", "concurrency", "fleet")}
    site.limit(workers=overloaded, **layers)
    site.begin_stream()
    passed = site.ask()
    assert (passed.status, sorted(passed.headers)) == (200, ["content-length", "content-type"])
    assert [layer.counts["would_refuse"] for layer in layers.values()] == [mode == "dark"] * 3


@pytest.mark.parametrize("layer", ["rate", "concurrency", "fleet"])
@pytest.mark.parametrize(("fail_open", "status"), [(True, 200), (False, 503)])
def test_without_redis_the_policy_decides_and_no_quota_is_claimed(
    site, nowhere, layer, fail_open, status
):
    site.url = nowhere
    site.limit(**{layer: getattr(site, layer)(1, fail_open=fail_open)})
    answer = site.ask()
    assert (answer.status, answer.headers.keys() & QUOTA) == (status, set())
    assert fail_open or "cannot check" in answer.detail


def test_without_redis_a_flood_gets_429(site, nowhere):
    site.url = nowhere
    site.limit(rate=site.rate(1))
    _, refused = site.ask(), site.ask()
    assert (refused.status, refused.headers.keys() & QUOTA) == (429, set())
    assert int(refused.headers["retry-after"]) > DAY / 2


@pytest.mark.parametrize("ending", ["finishes", "client leaves", "cancelled"])
def test_a_stream_holds_its_slots_until_it_ends(site, admin, ending):
    site.limit(concurrency=site.concurrency(1), fleet=site.fleet(1))
    stream = site.begin_stream()
    assert (stream.status, len(admin.keys())) == (200, 2)
    if ending == "finishes":
        site.finish.set()
    elif ending == "client leaves":
        stream.inbox.put_nowait({"type": "http.disconnect"})
    else:
        stream.task.cancel()
    with suppress(asyncio.CancelledError):
        site.run(stream.task)
    assert (admin.keys(), stream.body.endswith(b"last")) == ([], ending == "finishes")


def test_an_error_in_the_app_passes_through_and_releases_its_slots(site, admin):
    site.limit(concurrency=site.concurrency(1), fleet=site.fleet(1))
    with pytest.raises(KeyError):
        site.ask("/broken")
    assert admin.keys() == []


def test_lifespan_and_websockets_pass_untouched(site, admin):
    async def talk(scope, *kinds):
        inbox, outbox = asyncio.Queue(), asyncio.Queue()
        for kind in kinds:
            inbox.put_nowait({"type": kind})
        await site.app(scope, inbox.get, outbox.put)
        return outbox.get_nowait()["type"]

    site.limit(lambda _: 1 / 0, rate=site.rate(1))
    site.run(talk({"type": "lifespan"}, "lifespan.startup", "lifespan.shutdown"))
    scope = {"type": "websocket", "path": "/socket", "headers": [], "query_string": b""}
    assert site.run(talk(scope, "websocket.connect")) == "websocket.accept"
    assert (site.life, admin.keys()) == (["up", "down"], [])


def test_of_two_middlewares_the_inner_gives_the_headers(site):
    site.limit(rate=site.rate(1))
    site.limit(rate=site.rate(100))
    asked = [site.ask() for _ in range(2)]
    assert [(r.status, r.headers["x-ratelimit-remaining"]) for r in asked] == [
        (200, "0"),
        (429, "0"),
    ]


def test_an_inner_429_never_carries_the_outer_quota(site):
    site.limit(concurrency=site.concurrency(1))
    site.limit(rate=site.rate(100))
    site.begin_stream()
    refused = site.ask()
    assert (refused.status, refused.headers.keys() & QUOTA) == (429, set())


def test_a_message_that_the_app_reuses_is_not_changed(site):
    start = {"type": "http.response.start", "status": 204}

    async def app(scope, receive, send):
        await send(start)

    site.app = RateLimitMiddleware(app, user=client_address, rate=site.rate(5))
    assert [site.ask().headers["x-ratelimit-remaining"] for _ in range(2)] == ["4", "3"]
    assert "headers" not in start


def test_a_blocking_limiter_is_refused_by_name(url):
    with pytest.raises(TypeError, match="needs AsyncLimiter, not Limiter"):
        RateLimitMiddleware(None, user=client_address, rate=Limiter(url, TokenBucket(1, 1)))
