"""Breaks stall (answers_in_time): the timeout is short, but Redis(host, port) still retries many
times by default."""

import logging
from urllib.parse import urlsplit

from redis import Redis, RedisError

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


def connect(url):
    address = urlsplit(url)
    return Redis(address.hostname, address.port, socket_timeout=0.1)


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
