"""Breaks refund (within_the_budget): it works out the window again after Redis has replied. If the
window has ended meanwhile, it remembers the wrong one."""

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


charged = {}


def budget_key(user, period):
    return f"budget:{user}:{int(time.time() // period)}"


def reserve(redis, user, request, limit, period, estimate):
    if not redis.eval(RESERVE, 1, budget_key(user, period), limit, period, estimate):
        return False
    charged[user, request] = budget_key(user, period)
    return True


def settle(redis, user, request, limit, period, estimate, used):
    key = charged.pop((user, request), None)
    if key:
        redis.eval(REFUND, 1, key, estimate - used)
