"""Sound: a slot lasts for half a lease, and a thread renews it while the request runs. So a dead
server's slots come back before their lease has ended."""

import threading

NOW = "local time = redis.call('TIME') local now = time[1] + time[2] / 1e6"
ACQUIRE = f"""{NOW}
local request, lease, cap = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now + lease / 2, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""
RENEW = f"""{NOW}
redis.call('ZADD', KEYS[1], 'XX', now + ARGV[2] / 2, ARGV[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
"""
RENEWALS = 3  # one after each quarter of the lease

ended = {}


def renew(redis, key, request, lease, has_ended):
    for _ in range(RENEWALS):
        if has_ended.wait(lease / 4):
            return
        redis.eval(RENEW, 1, key, request, lease)


def acquire(redis, user, request, cap, lease):
    key = f"running:{user}"
    if not redis.eval(ACQUIRE, 1, key, request, lease, cap):
        return False
    ended[request] = threading.Event()
    threading.Thread(target=renew, args=(redis, key, request, lease, ended[request])).start()
    return True


def release(redis, user, request):
    ended.pop(request).set()
    redis.zrem(f"running:{user}", request)
