"""Breaks refund (what_is_unused_comes_back): a refusal stores the new window's number, and keeps
the old window's count."""

from redis import Redis

RESERVE = """
local limit, period, estimate = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local window = math.floor(redis.call('TIME')[1] / period)
local budget = redis.call('HMGET', KEYS[1], 'window', 'spent')
local spent = tonumber(budget[2] or 0)
if tonumber(budget[1] or -1) ~= window then
  spent = 0
  redis.call('HSET', KEYS[1], 'window', window)
  redis.call('EXPIRE', KEYS[1], 2 * period)
end
if spent + estimate > limit then return false end
redis.call('HSET', KEYS[1], 'spent', spent + estimate)
return window
"""
REFUND = """
if tonumber(redis.call('HGET', KEYS[1], 'window') or -1) == tonumber(ARGV[1]) then
  redis.call('HINCRBY', KEYS[1], 'spent', ARGV[2])
end
"""

charged: dict[str, int] = {}  # the window of each open request


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    window = redis.eval(RESERVE, 1, f"budget:{user}", limit, period, estimate)
    if window is None:
        return False
    charged[request] = window
    return True


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    redis.eval(REFUND, 1, f"budget:{user}", charged.pop(request), used - estimate)
