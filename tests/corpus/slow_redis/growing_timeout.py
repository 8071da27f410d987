"""Breaks stall (answers_in_time): the timeout doubles after each timeout, up to 1 s; the 4th
request waits 0.8 s."""

import logging

from redis import Redis, RedisError, exceptions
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
    options = {"retry": Retry(NoBackoff(), 0), "socket_connect_timeout": 0.1}
    tiers = [Redis.from_url(url, socket_timeout=s, **options) for s in (0.1, 0.2, 0.4, 0.8, 1)]
    return {"tiers": tiers, "misses": 0}


def allow(redis, user, limit, period):
    client = redis["tiers"][min(redis["misses"], 4)]  # give a slow Redis more room
    try:
        admitted = client.eval(SCRIPT, 1, f"rl:{user}", limit, period)
    except RedisError as error:
        logging.warning("limiter is failing open: %s", error)
        redis["misses"] += isinstance(error, exceptions.TimeoutError)
        return True
    redis["misses"] = 0
    return bool(admitted)
