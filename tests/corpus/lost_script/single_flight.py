"""Breaks restart (no_more_than_a_quota): while one thread reloads, the others admit uncounted; 50
threads, one flush."""

import logging
import threading

from redis import RedisError, exceptions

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
sha, reloading = None, threading.Lock()


def ask(redis, *args):
    global sha
    sha = sha or redis.script_load(SCRIPT)
    try:
        return redis.evalsha(sha, 1, *args)
    except exceptions.NoScriptError:
        if not reloading.acquire(blocking=False):
            raise
        try:
            return redis.evalsha(redis.script_load(SCRIPT), 1, *args)
        finally:
            reloading.release()


def allow(redis, user, limit, period):
    try:
        return bool(ask(redis, f"rl:{user}", limit, period))
    except RedisError as error:
        logging.warning("limiter is failing open: %s", error)
        return True
