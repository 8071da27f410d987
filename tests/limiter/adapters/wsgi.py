"""A request through the WSGI middleware, for the audit."""

from ratetraps.limiter import Limiter, TokenBucket, WSGIRateLimitMiddleware


def hello(environ, start_response):
    start_response("200 OK", [])
    return [b"hello"]


def connect(url):
    return WSGIRateLimitMiddleware(
        hello,
        user=lambda environ: environ["test.user"],
        rules=lambda environ: [environ["test.rule"]],
        rate=Limiter(url, TokenBucket(1, 1)),
    )


def allow(app, user, limit, period):
    statuses = []
    environ = {"REQUEST_METHOD": "GET", "test.user": user, "test.rule": TokenBucket(limit, period)}
    app(environ, lambda status, *_: statuses.append(status[:3]))
    return {"200": True, "429": False}[statuses[0]]  # any other status is an error
