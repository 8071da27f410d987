"""Breaks batches (batches_end): each request ends only the server's oldest batch, so one can
outlive its second."""

import threading
import time
from collections import OrderedDict
from dataclasses import dataclass

from redis import Redis

TAKE = """
local limit, period, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now, gap = time[1] + time[2] / 1e6, period / limit
local debt = math.max(0, (redis.call('GET', KEYS[1]) or now) - now)
local taken = math.min(wanted, math.floor(limit - debt / gap + 1e-3))
if taken < 1 then return 0 end
redis.call('SET', KEYS[1], now + debt + taken * gap, 'EX', period + 1)
return taken
"""


@dataclass
class Batch:
    size: int
    left: int
    end: float


batches: OrderedDict[str, Batch] = OrderedDict()  # the oldest first
guard = threading.Lock()


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    now = time.monotonic()
    with guard:
        if batches and next(iter(batches.values())).end <= now:
            batches.popitem(last=False)
        batch = batches.get(user)
        if batch and batch.left:
            batch.left -= 1
            return True
        size = min(10, 2 * batch.size) if batch else 1
    taken = redis.eval(TAKE, 1, f"full-at:{user}", limit, period, size)
    with guard:
        batches.pop(user, None)
        if taken:
            batches[user] = Batch(taken, taken - 1, now + 1)
    return taken > 0
