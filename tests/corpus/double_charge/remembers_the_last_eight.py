"""Breaks lost-reply (charged_at_most_once): other requests push the lost one's id out before it is
sent again."""

import logging
import uuid

from redis import Redis
from redis.backoff import NoBackoff
from redis.exceptions import RedisError
from redis.retry import Retry

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local seen = redis.call('HGET', KEYS[1], 'seen') or ''
if string.find(seen, ARGV[3], 1, true) then return 1 end
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
seen = string.sub(ARGV[3] .. ',' .. seen, 1, 8 * 33)
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now, 'seen', seen)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def connect(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    request = uuid.uuid4().hex
    key = f"{{bucket:{user}}}"
    for _ in range(2):
        try:
            return bool(redis.eval(SPEND, 1, key, limit, period, request))
        except RedisError as error:
            failure = error
    logging.warning("rate limiter is failing open: %s", failure)
    return True
