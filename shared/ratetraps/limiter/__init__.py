"""The reference limiter: every trap's fix in one place.

To read it, start with rate.py, rules.py and lua/. Then:

- client.py, pipeline.py, node.py and connection.py talk to Redis, and sentinel.py finds it.
- memory.py decides while Redis is away.
- concurrency.py and workers.py have the other three layers, and middleware.py stacks all four.

It imports nothing else of ratetraps, and its own modules only by relative imports, because it is
also installed alone: see distributions/limiter.
"""

from .address import client_address
from .asgi import RateLimitMiddleware
from .concurrency import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    ConcurrencyLimiter,
    FleetShedder,
)
from .layer import Decision, Mode
from .rate import AsyncLimiter, Limiter
from .rules import FixedWindow, LeakyBucket, Rule, SlidingCounter, SlidingLog, TokenBucket
from .workers import Priority, WorkerShedder
from .wsgi import WSGIRateLimitMiddleware

__all__ = [
    "AsyncConcurrencyLimiter",
    "AsyncFleetShedder",
    "AsyncLimiter",
    "ConcurrencyLimiter",
    "Decision",
    "FixedWindow",
    "FleetShedder",
    "LeakyBucket",
    "Limiter",
    "Mode",
    "Priority",
    "RateLimitMiddleware",
    "Rule",
    "SlidingCounter",
    "SlidingLog",
    "TokenBucket",
    "WSGIRateLimitMiddleware",
    "WorkerShedder",
    "client_address",
]
