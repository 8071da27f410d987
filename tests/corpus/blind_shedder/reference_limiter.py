"""Sound: the reference limiter's fleet shedder, which neither counts nor refuses critical ones."""

from contextlib import ExitStack
from functools import cache

from ratetraps.limiter import FleetShedder

running = {}


def connect(url):
    return cache(lambda capacity, reserve: FleetShedder(url, capacity, reserve / capacity))


def admit(shedder, request, critical, capacity, reserve):
    if reserve == capacity:  # the shedder takes no reserve of 100%
        return critical
    with ExitStack() as block:
        decision = block.enter_context(shedder(capacity, reserve).slot(critical=critical))
        if decision.allowed:
            running[request] = block.pop_all()
    return decision.allowed


def finish(shedder, request, critical):
    running.pop(request, ExitStack()).close()
