"""Breaks reserve (the_reserve_is_kept): a server whose clock is ahead sees an empty fleet."""

import time

LEASE = 60
KEYS = {False: "{fleet}:ordinary", True: "{fleet}:critical"}


def admit(redis, request, critical, capacity, reserve):
    def take(pipe):
        now, key = time.time(), KEYS[critical]
        ordinary, urgent = (pipe.zcount(kind, now - LEASE, "inf") for kind in KEYS.values())
        if ordinary + (urgent if critical else max(urgent, reserve)) >= capacity:
            return False
        pipe.multi()
        pipe.zremrangebyscore(key, 0, now - LEASE).zadd(key, {request: now}).expire(key, LEASE)
        return True

    return redis.transaction(take, *KEYS.values(), value_from_callable=True)


def finish(redis, request, critical):
    redis.zrem(KEYS[critical], request)
