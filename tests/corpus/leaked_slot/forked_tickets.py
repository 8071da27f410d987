"""Breaks slots (within_the_cap): workers forked after import share ticket names; two with a cap of
3 run 5."""

import itertools
import secrets

WORKER = secrets.token_hex(4)  # short tickets keep the set small, however long the ids are
serial = itertools.count()
tickets = {}
ACQUIRE = """
local cap, lease = tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now + lease, ARGV[1])
if redis.call('TTL', KEYS[1]) <= lease then redis.call('EXPIRE', KEYS[1], lease + 1) end
return 1
"""


def acquire(redis, user, request, cap, lease):
    ticket = f"{WORKER}:{next(serial)}"
    if not redis.eval(ACQUIRE, 1, f"running:{user}", ticket, cap, lease):
        return False
    tickets[user, request] = ticket
    return True


def release(redis, user, request):
    if ticket := tickets.pop((user, request), None):
        redis.zrem(f"running:{user}", ticket)
