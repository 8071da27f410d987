"""Breaks shared (no_more_than_a_quota): a server that last saw over half of the quota left admits
without a check."""

import asyncio
import collections

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local span = period * 1e6
local state = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (state[2] or now))
local tokens = math.min(limit, (state[1] or limit) + elapsed * limit / span)
if tokens < 1 and ARGV[3] == 'check' then return {0, 0} end
redis.call('HSET', KEYS[1], 'tokens', math.max(0, tokens - 1), 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return {1, math.floor(tokens - 1)}
"""

balances = {}
locks = collections.defaultdict(asyncio.Lock)


async def allow(redis, user, limit, period):
    async with locks[user]:
        plenty = balances.get((user, limit, period), 0) > limit / 2
        mode = "charge" if plenty else "check"
        admitted, left = await redis.eval(SCRIPT, 1, f"rate:{user}", limit, period, mode)
        balances[user, limit, period] = left
        return bool(admitted)
