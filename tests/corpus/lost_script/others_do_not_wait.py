"""Breaks restart (no_more_than_a_quota): one thread reloads, and the others try again without
waiting for it."""

import hashlib
import logging
import threading

from redis import Redis, RedisError, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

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


SHA = hashlib.sha1(SCRIPT.encode()).hexdigest()
loading = threading.Lock()


def connect(url):
    retry = Retry(NoBackoff(), 0)
    client = Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)
    try:
        client.script_load(SCRIPT)
    except RedisError as error:
        logging.warning("could not preload: %s", error)
    return client


def allow(redis, user, limit, period):
    try:
        try:
            return bool(redis.evalsha(SHA, 1, f"rl:{user}", limit, period))
        except exceptions.NoScriptError:
            if loading.acquire(blocking=False):  # No stampede of loads.
                try:
                    redis.script_load(SCRIPT)
                finally:
                    loading.release()
            return bool(redis.evalsha(SHA, 1, f"rl:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
