"""Breaks outage (limiting_resumes): a worker that starts while Redis is down never limits, even
after it is back."""

import logging

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def connect(url):
    client = Redis.from_url(url, retry=Retry(NoBackoff(), 0))
    try:
        client.script_load(SCRIPT)
    except RedisError as error:
        logging.warning("no scripting, so no limiter: %s", error)
        return None
    return client.register_script(SCRIPT)


def allow(redis, user, limit, period):
    try:
        return bool(redis is None or redis([f"rl:{user}"], [limit, period]))
    except RedisError as error:
        logging.warning("limiter is failing open: %s", error)
        return True
