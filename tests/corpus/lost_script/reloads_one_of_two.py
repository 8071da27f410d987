"""Breaks restart (no_more_than_a_quota): limits over 500 have a script of their own, which is never
reloaded."""

import functools
import logging

from redis import Redis
from redis.exceptions import NoScriptError, RedisError

SPEND = """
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
LOG = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
while true do
  local oldest = redis.call('LINDEX', KEYS[1], 0)
  if not oldest or tonumber(oldest) > now - period * 1e6 then break end
  redis.call('LPOP', KEYS[1])
end
if redis.call('LLEN', KEYS[1]) >= limit then return 0 end
redis.call('RPUSH', KEYS[1], string.format('%.0f', now))
redis.call('EXPIRE', KEYS[1], period + 1)
return 1
"""


@functools.cache
def load(redis: Redis) -> tuple[str, str]:
    return redis.script_load(LOG), redis.script_load(SPEND)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    try:
        log, bucket = load(redis)
        sha, key = (log, f"log:{user}") if limit <= 500 else (bucket, f"bucket:{user}")
        for _ in range(5):
            try:
                return bool(redis.evalsha(sha, 1, key, limit, period))
            except NoScriptError:
                redis.script_load(LOG)
        logging.warning("rate limiter is failing open: no script")
        return True
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
