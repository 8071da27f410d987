"""A request through the ASGI middleware, for the audit."""

from ratetraps.limiter import AsyncLimiter, RateLimitMiddleware, TokenBucket


async def hello(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"hello"})


def connect(url):
    return RateLimitMiddleware(
        hello,
        user=lambda scope: scope["user"],
        rules=lambda scope: [scope["rule"]],
        rate=AsyncLimiter(url, TokenBucket(1, 1)),
    )


async def allow(app, user, limit, period):
    messages = []

    async def send(message):
        messages.append(message)

    scope = {"type": "http", "method": "GET", "user": user, "rule": TokenBucket(limit, period)}
    await app(scope, None, send)
    return {200: True, 429: False}[messages[0]["status"]]  # any other status is an error
