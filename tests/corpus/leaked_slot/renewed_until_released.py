"""Breaks slots (free_slots_are_given): a thread renews a slot until it is released. So a request
that fails before its release keeps the slot for as long as its server lives."""

import threading

NOW = "local time = redis.call('TIME') local now = time[1] + time[2] / 1e6"
ACQUIRE = f"""{NOW}
local request, cap = ARGV[1], tonumber(ARGV[2])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now + 1, request)
redis.call('EXPIRE', KEYS[1], 2)
return 1
"""
RENEW = f"""{NOW}
redis.call('ZADD', KEYS[1], 'XX', now + 1, ARGV[1])
redis.call('EXPIRE', KEYS[1], 2)
"""

ended = {}


def renew(redis, key, request, has_ended):
    while not has_ended.wait(0.5):
        redis.eval(RENEW, 1, key, request)


def acquire(redis, user, request, cap, lease):
    key = f"running:{user}"
    if not redis.eval(ACQUIRE, 1, key, request, cap):
        return False
    ended[request] = threading.Event()
    threading.Thread(target=renew, args=(redis, key, request, ended[request])).start()
    return True


def release(redis, user, request):
    ended.pop(request).set()
    redis.zrem(f"running:{user}", request)
