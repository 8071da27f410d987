"""Breaks cost (no_more_than_a_quota): a unit's time is cut to whole microseconds, and then
multiplied by the cost."""

from redis import Redis

GCRA = """
local charge, span = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local due = math.max(now, tonumber(redis.call('GET', KEYS[1]) or now)) + charge
if due - now > span then return 0 end
redis.call('SET', KEYS[1], string.format('%.0f', due), 'EX', ARGV[3])
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int, cost: int) -> bool:
    if cost > limit:
        return False
    span = period * 1_000_000
    step = max(1, span // limit)  # integers, so no floating-point drift
    return bool(redis.eval(GCRA, 1, f"gcra:{user}", step * cost, span, period))
