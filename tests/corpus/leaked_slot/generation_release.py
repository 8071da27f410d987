"""Breaks slots (free_slots_are_given): cap 2, lease 30; a request that spans a change of generation
is not released."""

ACQUIRE = """
local cap, lease = tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local began = tonumber(redis.call('GET', KEYS[3]) or 0)
if now - began >= lease then
  redis.call('DEL', KEYS[2])
  if now - began >= 2 * lease then
    redis.call('DEL', KEYS[1])
    began = now
  else
    if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('RENAME', KEYS[1], KEYS[2]) end
    began = began + lease
  end
  redis.call('SET', KEYS[3], began, 'EX', 3 * lease)
end
if redis.call('SCARD', KEYS[1]) + redis.call('SCARD', KEYS[2]) >= cap then return 0 end
redis.call('SADD', KEYS[1], ARGV[1])
redis.call('EXPIRE', KEYS[1], 2 * lease)
return 1
"""


def acquire(redis, user, request, cap, lease):
    keys = [f"{part}:{{{user}}}" for part in ("young", "old", "began")]
    return bool(redis.eval(ACQUIRE, 3, *keys, request, cap, lease))


def release(redis, user, request):
    redis.srem(f"young:{{{user}}}", request)
