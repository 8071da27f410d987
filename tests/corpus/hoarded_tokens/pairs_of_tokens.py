"""Sound: takes two tokens at a time, keeps the spare for under 1 s, and caches an empty bucket."""

import threading
import time

from redis import Redis

# Returns the tokens taken, and the milliseconds until the bucket has another.
TAKE = """
local limit, period, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local taken = math.min(wanted, math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
local wait = math.max(0, 1 - (tokens - taken)) * period / limit
return {taken, math.floor(wait * 1000)}
"""


class Spare:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.good_until = 0.0
        self.empty_until = 0.0


spares: dict[str, Spare] = {}


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    spare = spares.setdefault(user, Spare())
    with spare.lock:
        now = time.monotonic()
        if now < spare.good_until:
            spare.good_until = 0.0
            return True
        if now < spare.empty_until:
            return False
        # One of the two is spent at once, so at most half of what is taken is wasted.
        taken, wait_ms = redis.eval(TAKE, 1, f"bucket:{user}", limit, period, 2)
        spare.empty_until = now + min(1, wait_ms / 1000)
        if taken == 2:
            spare.good_until = now + 0.9
        return bool(taken)
