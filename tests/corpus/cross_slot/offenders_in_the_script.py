"""Breaks cluster (scripts_use_only_their_keys): at a user's 250th refusal, the script writes to a
shared set."""

from redis import Redis

COUNT = """
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then
  local refused = redis.call('INCR', KEYS[3])
  redis.call('EXPIRE', KEYS[3], period, 'NX')
  if refused == 250 then
    redis.call('SADD', 'offenders', KEYS[1])
    redis.call('EXPIRE', 'offenders', period, 'NX')
  end
  return 0
end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    seconds, microseconds = redis.time()
    window, elapsed = divmod(seconds + microseconds / 1e6, period)
    keys = [f"{{count:{user}}}:{number:.0f}" for number in (window, window - 1)]
    return bool(
        redis.eval(COUNT, 3, *keys, keys[0] + ":refused", limit, period, 1 - elapsed / period)
    )
