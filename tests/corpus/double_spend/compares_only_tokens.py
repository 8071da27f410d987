"""Breaks race (within_the_rate): a refill and a spend can leave the count as it was, so rivals see
no change."""

import time

SCRIPT = """
if (redis.call('HGET', KEYS[1], 'tokens') or '') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'tokens', ARGV[2], 'at', ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[4])
return 1
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    key = f"bucket:{user}"
    while True:
        stored, at = redis.hmget(key, ["tokens", "at"])
        now = time.time()
        elapsed = max(0, now - float(at or now))
        tokens = min(limit, float(stored or limit) + elapsed * limit / period)
        if tokens < 1:
            return False
        if redis.eval(SCRIPT, 1, key, stored or "", repr(float(tokens - 1)), now, period):
            return True
