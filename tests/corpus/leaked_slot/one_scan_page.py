"""Breaks slots (within_the_cap): one SCAN page counts the slots; among 20,000 other keys, a cap of
3 admits more."""

ACQUIRE = """
local page = redis.call('SCAN', 0, 'MATCH', ARGV[1], 'COUNT', 1000)
if #page[2] >= tonumber(ARGV[2]) then return 0 end
redis.call('SET', KEYS[1], 1, 'EX', ARGV[3])
return 1
"""


def prefix(user):
    return f"slot:{{u{user.encode().hex()}}}:"


def acquire(redis, user, request, cap, lease):
    return bool(redis.eval(ACQUIRE, 1, prefix(user) + request, prefix(user) + "*", cap, lease))


def release(redis, user, request):
    redis.delete(prefix(user) + request)
