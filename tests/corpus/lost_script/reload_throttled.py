"""Breaks restart (no_more_than_a_quota): reloads at most every 30 s; a second flush within that
admits everyone."""

import logging
import time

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
sha, next_reload = None, 0


def ask(redis, *args):
    global sha, next_reload
    sha = sha or redis.script_load(SCRIPT)
    try:
        return redis.evalsha(sha, 1, *args)
    except exceptions.NoScriptError:
        if time.monotonic() < next_reload:  # no reload storms
            raise
        next_reload = time.monotonic() + 30
        return redis.eval(SCRIPT, 1, *args)


def allow(redis, user, limit, period):
    try:
        return bool(ask(redis, f"rl:{user}", limit, period))
    except RedisError as error:
        logging.warning("limiter is failing open: %s", error)
        return True
