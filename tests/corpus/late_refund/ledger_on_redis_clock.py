"""Sound: keeps one ledger of charges for each user, and empties it when Redis's window changes."""

from redis import Redis

RESERVE = """
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local window = math.floor(redis.call('TIME')[1] / period)
if tonumber(redis.call('HGET', KEYS[1], 'window') or -1) ~= window then
  redis.call('DEL', KEYS[1])
end
local spent, fields = 0, redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do
  if fields[i] ~= 'window' then spent = spent + fields[i + 1] end
end
if spent + estimate > limit then return 0 end
redis.call('HSET', KEYS[1], 'window', window, ARGV[1], estimate)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""
SETTLE = """
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
end
"""


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    field = f"charge:{request}"
    return bool(redis.eval(RESERVE, 1, f"ledger:{user}", field, limit, period, estimate))


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    redis.eval(SETTLE, 1, f"ledger:{user}", f"charge:{request}", used)
