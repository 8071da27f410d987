"""Breaks lost-reply (charged_at_most_once): each try makes up a new id, so the receipt of the first
is never found."""

import logging
import uuid

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

SPEND = """
if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
redis.call('SET', KEYS[2], 1, 'EX', 10)
return 1
"""


def connect(url):
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


def allow(redis, user, limit, period):
    for _ in range(2):
        receipt = f"paid:{user}:{uuid.uuid4().hex}"
        try:
            return bool(redis.eval(SPEND, 2, f"bucket:{user}", receipt, limit, period))
        except RedisError as error:
            logging.warning("rate limiter could not ask Redis: %s", error)
    return True
