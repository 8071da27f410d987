"""Breaks shared (same_count_as_the_comparison): a server remembers a refusal until the bucket is
full, while other servers admit the user."""

import time

from redis import Redis

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return {0, redis.call('PTTL', KEYS[1])} end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return {1, 0}
"""

blocked_until: dict[tuple[str, int, int], float] = {}


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    who = (user, limit, period)
    if time.monotonic() < blocked_until.get(who, float("-inf")):
        return False
    blocked_until.pop(who, None)
    admitted, wait_ms = redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period)
    if not admitted:
        blocked_until[who] = time.monotonic() + wait_ms / 1000
    return bool(admitted)
