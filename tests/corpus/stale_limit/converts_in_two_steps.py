"""Breaks retune (a_change_earns_nothing): when the limit changes, it reads the bucket and writes it
back in separate commands. Requests that arrive together each fill the bucket again."""

from redis import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local stored_limit = redis.call('HGET', KEYS[1], 'limit')
if ARGV[3] == 'check' and stored_limit and tonumber(stored_limit) ~= limit then return -1 end
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now, 'limit', limit)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def migrate(redis: Redis, key: str, limit: int, period: int) -> None:
    tokens, at = redis.hmget(key, ["tokens", "at"])
    if tokens is None:
        return
    pipe = redis.pipeline()
    pipe.hset(key, mapping={"tokens": min(limit, float(tokens)), "at": at, "limit": limit})
    pipe.expire(key, period)
    pipe.execute()


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    key = f"bucket:{user}"
    result = redis.eval(SPEND, 1, key, limit, period, "check")
    if result < 0:
        migrate(redis, key, limit, period)
        result = redis.eval(SPEND, 1, key, limit, period, "migrated")
    return bool(result)
