def acquire(redis, holder):
    return bool(redis.set("lock", holder, nx=True, ex=10))


def release(redis, holder):
    if redis.get("lock") == holder.encode():
        redis.delete("lock")
