"""Breaks batches (old_tokens_are_not_spent): gives an old batch back only on that server's next
request, so idle servers strand it."""

import threading
import time

from redis import Redis

TAKE = """
local limit, period, returned = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period + returned)
local taken = math.min(10, math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return taken
"""

lock = threading.Lock()
batches: dict[str, tuple[int, float]] = {}  # tokens left, and the batch's end


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    with lock:
        now = time.monotonic()
        left, end = batches.get(user, (0, 0))
        if left == 0 or now >= end:
            end = now + 1
            left = int(redis.eval(TAKE, 1, f"bucket:{user}", limit, period, left))
        batches[user] = max(0, left - 1), end
        return left > 0
