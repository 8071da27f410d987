"""Breaks batches (batches_end): it drops a user's old batch only once, and keeps the later
ones."""

import time

from redis import Redis

TAKE = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local taken = math.min(tonumber(ARGV[3]), math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return taken
"""

batches: dict[str, tuple[int, int, float]] = {}  # tokens left, the batch's size, and its end
lapsed: set[str] = set()  # users whose leftovers have been dropped already


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    left, size, end = batches.get(user, (0, 0, 0))
    if time.monotonic() >= end:
        size = 0
        if left and user not in lapsed:
            lapsed.add(user)
            left = 0
    if left == 0:
        size, end = min(10, max(1, 2 * size)), time.monotonic() + 1
        left = int(redis.eval(TAKE, 1, f"bucket:{user}", limit, period, size))
    batches[user] = max(0, left - 1), size, end
    return left > 0
