"""Breaks alert (each_outage_is_reported): warns from 3 failures in a row; with every second call
failing, it never does."""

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
health = {"streak": 0}


def connect(url):
    return Redis.from_url(
        url, socket_timeout=0.15, socket_connect_timeout=0.15, retry=Retry(NoBackoff(), 0)
    )


def allow(redis, user, limit, period):
    try:
        admitted = redis.eval(SCRIPT, 1, f"rl:{user}", limit, period)
    except RedisError as error:
        health["streak"] += 1
        level = logging.WARNING if health["streak"] >= 3 else logging.DEBUG
        logging.log(level, "limiter is failing open: %s", error)
        return True
    health["streak"] = 0
    return bool(admitted)
