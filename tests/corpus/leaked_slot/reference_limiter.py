"""Sound: the reference limiter's slot, whose `with` block stays open until the release."""

from contextlib import ExitStack
from functools import cache

from ratetraps.limiter import ConcurrencyLimiter

running = {}


def connect(url):
    # Here a request that is never released counts as crashed, so its lease must not be renewed.
    return cache(lambda cap, lease: ConcurrencyLimiter(url, cap, lease, renew=False))


def acquire(limiter, user, request, cap, lease):
    with ExitStack() as block:
        decision = block.enter_context(limiter(cap, lease).slot(user))
        if decision.allowed:
            running[request] = block.pop_all()
    return decision.allowed


def release(limiter, user, request):
    running.pop(request).close()
