"""Breaks refund (within_the_budget): a key marks a reservation until its window ends, but its TTL
is rounded up to whole seconds. A refund just after the edge goes to the new window."""

import math
import time

RESERVE = """
local limit, period, estimate = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
if (redis.call('GET', KEYS[1]) or 0) + estimate > limit then return 0 end
redis.call('INCRBY', KEYS[1], estimate)
redis.call('EXPIRE', KEYS[1], period + 1)
return 1
"""
REFUND = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('DECRBY', KEYS[1], ARGV[1]) end
"""


def budget_key(user, period):
    return f"budget:{user}:{int(time.time() // period)}"


def reserve(redis, user, request, limit, period, estimate):
    rest = math.ceil(period - time.time() % period)
    if not redis.eval(RESERVE, 1, budget_key(user, period), limit, period, estimate):
        return False
    redis.set(f"open:{user}:{request}", 1, ex=rest)
    return True


def settle(redis, user, request, limit, period, estimate, used):
    key = budget_key(user, period)
    if redis.delete(f"open:{user}:{request}"):
        redis.eval(REFUND, 1, key, estimate - used)
