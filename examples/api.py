"""An API behind all four layers. It needs fastapi, uvicorn and a Redis:

    REDIS_URL=redis://... uvicorn --app-dir examples api:app --workers 4 --no-proxy-headers
    curl -i -H 'X-API-Key: demo-key-ana' localhost:8000/charges
    mkdir -p flags && echo off > flags/rate    # or dark, or enforce

Without --no-proxy-headers, uvicorn itself believes an X-Forwarded-For that comes from this machine.
Behind a proxy of your own, give its address to client_address as trusted_proxies.
"""

import asyncio
import os
import sys
from collections import Counter
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from fastapi import FastAPI
from fastapi.datastructures import Headers
from redis.exceptions import AuthenticationError, NoPermissionError, RedisError

from ratetraps.limiter import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    AsyncLimiter,
    Priority,
    RateLimitMiddleware,
    TokenBucket,
    WorkerShedder,
    client_address,
)

if not (URL := os.environ.get("REDIS_URL")):
    print("Set REDIS_URL to your Redis, as in redis://HOST:PORT", file=sys.stderr)
    sys.exit(3)  # uvicorn's code for a failed start. After any other, it starts the worker again
TIMEOUT = float(os.environ.get("REDIS_TIMEOUT", "0.1"))
ACCOUNTS = {"demo-key-ana": "ana", "demo-key-bo": "bo"}  # stands for your database
decisions = Counter()  # and this for your metrics client
DAILY, REPORTS = TokenBucket(100, 86400), TokenBucket(20, 86400, name="reports")  # for each user


def account(scope):
    return ACCOUNTS.get(Headers(scope=scope).get("x-api-key"))


def user(scope):
    """Only a key that has been checked counts, or each made-up one would get a fresh quota."""
    if scope["path"] == "/metrics":
        return None  # has no quota
    name = account(scope)
    return f"account:{name}" if name else f"address:{client_address(scope)}"


def rules(scope):
    """A report is also charged to a smaller quota of its own. None means the limiter's rules."""
    return [DAILY, REPORTS] if scope["path"] == "/report" else None


def priority(scope):
    if (scope["method"], scope["path"]) == ("POST", "/charges") and account(scope):
        return Priority.CRITICAL
    return Priority.POST if scope["method"] == "POST" else Priority.GET


def read_flag(layer):
    """The kill switch is a file, since every process sees it and it needs no Redis."""
    try:
        return Path("flags", layer).read_text().strip()
    except FileNotFoundError:
        return "enforce"


def count(layer, user, decision):
    decisions[f"{layer}.allowed" if decision else f"{layer}.refused"] += 1
    decisions[f"{layer}.would_refuse"] += decision.would_refuse  # in dark launch
    decisions[f"{layer}.without_redis"] += decision.without_redis  # alert on this one


rate = AsyncLimiter(URL, DAILY, timeout=TIMEOUT)
concurrency = AsyncConcurrencyLimiter(URL, 5, timeout=TIMEOUT)  # 5 at once for each user
fleet = AsyncFleetShedder(URL, capacity=200, reserve=0.2, timeout=TIMEOUT)
workers = WorkerShedder(50)  # what one of the four processes can run at once
for layer in rate, concurrency, fleet, workers:
    layer.mode, layer.on_decision = partial(read_flag, layer.name), count


@asynccontextmanager
async def lifespan(app):
    async with rate, concurrency, fleet:  # closes their connections at shutdown
        try:
            await rate.check()
        except (AuthenticationError, NoPermissionError):
            raise  # a wrong setting will not mend itself
        except RedisError as error:
            print(f"Starting without Redis: {error}", file=sys.stderr)
        yield


app = FastAPI(lifespan=lifespan)
app.add_middleware(
    RateLimitMiddleware,
    user=user,
    rules=rules,
    priority=priority,
    rate=rate,
    concurrency=concurrency,
    fleet=fleet,
    workers=workers,
)


@app.get("/charges")
async def list_charges():
    return {"charges": []}


@app.post("/charges")
async def create_charge():
    """Critical: the fleet keeps room for it, and a busy worker sheds it last."""
    return {"paid": True}


@app.get("/report")
async def report():
    """Slow: ask for six at once to meet the concurrency limit."""
    await asyncio.sleep(2)
    return {"total": 0}


@app.get("/metrics")
async def metrics():
    """The counts of whichever process answers."""
    return {"process": os.getpid(), "decisions": decisions}
