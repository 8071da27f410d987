"""Breaks slots (free_slots_are_given): a request that finds the lock taken is refused, though slots
are free."""

import time


def acquire(redis, user, request, cap, lease):
    key, lock = f"running:{user}", f"lock:{user}"
    if not redis.set(lock, request, nx=True, ex=5):
        return False
    redis.zremrangebyscore(key, 0, time.time() - lease)
    if admitted := redis.zcard(key) < cap:
        redis.pipeline().zadd(key, {request: time.time()}).expire(key, lease).execute()
    redis.delete(lock)
    return admitted


def release(redis, user, request):
    redis.zrem(f"running:{user}", request)
