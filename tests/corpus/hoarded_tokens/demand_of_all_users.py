"""Breaks batches (half_the_limit_is_safe): a batch's size follows the traffic of the whole server,
so a light user wastes tokens."""

import time
from collections import deque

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

recent: deque[float] = deque(maxlen=10)  # the times of the latest requests
tokens: dict[str, list[float]] = {}  # for each user, the time at which each token ends


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    now = time.monotonic()
    recent.append(now)
    held = tokens.setdefault(user, [])
    while held:
        if held.pop() > now:
            return True
    demand = sum(at > now - 1 for at in list(recent))
    taken = redis.eval(TAKE, 1, f"full-at:{user}", limit, period, demand)
    held.extend([now + 1] * (taken - 1))
    return taken > 0
