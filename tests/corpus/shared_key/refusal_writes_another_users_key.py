"""Breaks apart (a_whole_quota): a refusal sets a key that ends in ":blocked", which is also the
count of a user with that name."""

from redis import Redis

COUNT = """
if redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
if count <= tonumber(ARGV[1]) then return 1 end
-- Support staff list these keys to see who is being limited.
local left = redis.call('PTTL', KEYS[1])
if left > 0 then redis.call('SET', KEYS[2], 1, 'PX', left) end
return 0
"""


def allow(redis: Redis, rule: str, user: str, limit: int, period: int) -> bool:
    key = f"count:{len(rule)}:{rule}:{user}"  # the length keeps rule and user apart
    return bool(redis.eval(COUNT, 2, key, f"{key}:blocked", limit, period))
