"""Breaks shared (a_whole_quota): servers hoard 1% batches; at 1000/day, 3 one-call servers strand
27 tokens."""

import threading
import time

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
local take = math.min(math.floor(tokens), math.max(1, math.floor(limit / 100)))
redis.call('HSET', KEYS[1], 'tokens', tokens - take, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return take
"""
held, guard = {}, threading.Lock()


def allow(redis, user, limit, period):
    with guard:
        left, until = held.pop(user, (0, 0))
        if time.monotonic() >= until:
            left = redis.eval(SCRIPT, 1, f"rl:{user}", limit, period)
            until = time.monotonic() + period / 100
        if left > 1:
            held[user] = (left - 1, until)
        return left > 0
