"""Breaks reserve (free_places_are_given): only the whole set has a TTL, of 30 s, and each admission
renews it. A dead server's places come back only if no request is admitted for that long."""

ADMIT = """
local request, room = ARGV[1], tonumber(ARGV[2])
if redis.call('SCARD', KEYS[1]) >= room then return 0 end
redis.call('SADD', KEYS[1], request)
redis.call('EXPIRE', KEYS[1], 30)
return 1
"""


def admit(redis, request, critical, capacity, reserve):
    room = capacity if critical else capacity - reserve
    return bool(redis.eval(ADMIT, 1, "running", request, room))


def finish(redis, request, critical):
    redis.srem("running", request)
