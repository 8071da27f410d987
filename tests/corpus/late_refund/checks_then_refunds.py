"""Breaks refund (within_the_budget): one command checks that the reservation is in this window, and
the next gives the refund. A new window can start between the two."""

from redis import Redis

RESERVE = """
local window = tostring(math.floor(redis.call('TIME')[1] / ARGV[3]))
if redis.call('HGET', KEYS[1], 'window') ~= window then redis.call('DEL', KEYS[1]) end
if (redis.call('HGET', KEYS[1], 'spent') or 0) + ARGV[4] > tonumber(ARGV[2]) then return 0 end
redis.call('HINCRBY', KEYS[1], 'spent', ARGV[4])
redis.call('HSET', KEYS[1], 'window', window, 'open:' .. ARGV[1], 1)
redis.call('EXPIRE', KEYS[1], ARGV[3] + 1)
return 1
"""
REFUND = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HINCRBY', KEYS[1], 'spent', ARGV[1]) end
"""


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    return bool(redis.eval(RESERVE, 1, f"budget:{user}", request, limit, period, estimate))


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    if redis.hdel(f"budget:{user}", f"open:{request}"):
        redis.eval(REFUND, 1, f"budget:{user}", used - estimate)
