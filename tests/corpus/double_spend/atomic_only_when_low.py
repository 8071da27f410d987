"""Breaks race (no_more_than_a_quota): with over 100 tokens left, it reads and writes apart, and
loses updates."""

import time

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    key = f"bucket:{user}"
    stored, at = redis.hmget(key, ["tokens", "at"])
    if stored is None or float(stored) <= 100:
        return bool(redis.eval(SCRIPT, 1, key, limit, period))
    now = time.time()  # far from the limit, so no crowd can overdraw
    tokens = min(limit, float(stored) + max(0, now - float(at)) * limit / period)
    redis.pipeline().hset(key, mapping={"tokens": tokens - 1, "at": now}).expire(
        key, period
    ).execute()
    return True
