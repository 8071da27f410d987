"""The WSGI middleware. The logic that it shares is tested in full in test_asgi.py."""

import sys
from contextlib import ExitStack
from types import SimpleNamespace
from wsgiref.validate import validator

import pytest

from limiters import DAY, PATIENT
from ratetraps.limiter import (
    AsyncLimiter,
    ConcurrencyLimiter,
    FleetShedder,
    LeakyBucket,
    Limiter,
    TokenBucket,
    WSGIRateLimitMiddleware,
    client_address,
    wsgi,
)
from support import run

flask = pytest.importorskip("flask")
pytest.importorskip("django")


@pytest.fixture
def layer(url):
    with ExitStack() as stack:
        yield lambda kind, *settings: stack.enter_context(kind(url, *settings, timeout=PATIENT))


@pytest.fixture
def serve():
    """Gives a function that makes a request. The standard library checks the protocol."""
    app = flask.Flask(__name__)
    app.testing = True
    app.add_url_rule("/", "hello", lambda: "hello")
    app.add_url_rule("/stream", "stream", lambda: iter([b"first ", b"last"]))
    app.add_url_rule("/broken", "broken", lambda: {}["key"])

    def serve(user=client_address, **layers):
        app.wsgi_app = WSGIRateLimitMiddleware(app.wsgi_app, user=user, **layers)
        app.wsgi_app = validator(app.wsgi_app)
        return lambda path="/", buffered=True: app.test_client().get(path, buffered=buffered)

    return serve


def test_the_quota_counts_down_to_a_429(serve, layer):
    get = serve(rate=layer(Limiter, TokenBucket(2, DAY)))
    first, _, third = get(), get(), get()
    assert (first.text, first.headers["X-RateLimit-Remaining"]) == ("hello", "1")
    assert (third.status, third.headers["X-RateLimit-Remaining"]) == ("429 Too Many Requests", "0")
    assert "Slow down" in third.json["detail"]
    assert 0 < int(third.headers["Retry-After"]) <= DAY / 2


def test_rules_and_cost_are_functions_of_the_environ(serve, layer):
    get = serve(
        rate=layer(Limiter, TokenBucket(1, DAY)),
        rules=lambda environ: [TokenBucket(6, DAY)] if environ["PATH_INFO"] == "/stream" else None,
        cost=lambda environ: 3 if environ["PATH_INFO"] == "/stream" else 1,
    )
    paths = ["/", "/", "/stream", "/stream", "/stream"]
    assert [get(path).status_code for path in paths] == [200, 429, 200, 200, 429]


@pytest.mark.parametrize("ending", ["read to its end", "closed"])
def test_a_stream_holds_its_slots_until_it_ends_and_a_shed_request_is_free(serve, layer, ending):
    get = serve(
        rate=layer(Limiter, TokenBucket(10, DAY)),
        concurrency=layer(ConcurrencyLimiter, 2),
        fleet=layer(FleetShedder, 1, 0),
    )
    with get("/stream", buffered=False) as stream:
        assert [get().status_code for _ in range(3)] == [503] * 3
        stream.close() if ending == "closed" else list(stream.response)
        assert get().headers["X-RateLimit-Remaining"] == "8"


def test_an_error_in_the_app_passes_through_and_releases_its_slots(serve, layer, admin):
    get = serve(concurrency=layer(ConcurrencyLimiter, 1))
    with pytest.raises(KeyError):
        get("/broken")
    assert admin.keys() == []


def test_the_apps_body_is_closed_once(layer):
    closed = []

    class Body(list):
        def close(self):
            closed.append(self)

    slots = layer(ConcurrencyLimiter, 1)
    app = WSGIRateLimitMiddleware(lambda *_: Body([b"a"]), user=lambda _: "ana", concurrency=slots)
    response = app({"REQUEST_METHOD": "GET"}, None)
    assert list(response) == [b"a"]
    response.close()
    assert len(closed) == 1


def test_a_leaky_buckets_wait_is_served_outside_the_fleet(serve, layer, admin, monkeypatch):
    waits = []

    def sleep(seconds):
        waits.append((round(seconds / DAY), admin.keys("*fleet*")))

    monkeypatch.setattr(wsgi, "time", SimpleNamespace(sleep=sleep))
    get = serve(rate=layer(Limiter, LeakyBucket(1, DAY, queue=2)), fleet=layer(FleetShedder, 9))
    assert [get().status_code for _ in range(4)] == [200, 200, 200, 429]
    assert waits == [(1, []), (2, [])]


def test_of_two_middlewares_the_inner_gives_the_headers(serve, layer):
    serve(rate=layer(Limiter, TokenBucket(1, DAY)))
    get = serve(rate=layer(Limiter, TokenBucket(100, DAY)))
    assert [get().headers.getlist("X-RateLimit-Remaining") for _ in range(2)] == [["0"], ["0"]]


def test_what_it_cannot_use_is_refused_by_name(serve, url):
    async def user(_):
        return "ana"

    with pytest.raises(TypeError, match="needs Limiter, not AsyncLimiter"):
        serve(rate=AsyncLimiter(url, TokenBucket(1, 1)))
    with pytest.raises(TypeError, match="cannot be async"):
        serve(user)
    with pytest.raises(TypeError, match="give rate too"):
        serve(rules=lambda _: None)


DJANGO = """
import sys
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
from werkzeug.test import Client
from ratetraps.limiter import *

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="test")
urlpatterns = [path("", lambda request: HttpResponse("hello"))]
application = WSGIRateLimitMiddleware(
    get_wsgi_application(),
    user=client_address,
    rate=Limiter(sys.argv[1], TokenBucket(2, 86400), timeout=60),
    concurrency=ConcurrencyLimiter(sys.argv[1], 1, timeout=60),
)
for _ in range(3):
    with Client(application).get(environ_base={"REMOTE_ADDR": "192.0.2.1"}) as response:
        print(response.status_code)
"""


def test_it_limits_django(url):
    result = run([sys.executable, "-c", DJANGO, url])
    assert (result.stdout.split(), result.stderr) == (["200", "200", "429"], "")
