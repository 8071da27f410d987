"""Breaks restart (no_more_than_a_quota): when SCRIPT LOAD fails, the flag that says it is under way
stays set."""

import hashlib
import logging
import threading
import time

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
SHA = hashlib.sha1(SPEND.encode()).hexdigest()
lock = threading.Lock()
reloading = False


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    global reloading
    arguments = (1, f"bucket:{user}", limit, period)
    try:
        for _ in range(100):
            try:
                return bool(redis.evalsha(SHA, *arguments))
            except NoScriptError:
                with lock:
                    mine, reloading = not reloading, True
                if mine:
                    redis.script_load(SPEND)
                    reloading = False
                else:
                    time.sleep(0.002)
        return True
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
