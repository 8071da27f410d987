"""Breaks slots (within_the_cap): a server whose clock is ahead takes running requests for dead
ones."""

import time

from redis import Redis


def connect(url):
    return Redis.from_url(url, decode_responses=True)


def acquire(redis, user, request, cap, lease):
    key = f"running:{user}"

    def take(pipe):
        now = time.time_ns() // 1_000_000
        live = {name: end for name, end in pipe.hgetall(key).items() if int(end) > now}
        if len(live) >= cap:
            return False
        pipe.multi()
        pipe.delete(key).hset(key, mapping=live | {request: now + lease * 1000}).expire(key, lease)
        return True

    return redis.transaction(take, key, value_from_callable=True)


def release(redis, user, request):
    redis.hdel(f"running:{user}", request)
