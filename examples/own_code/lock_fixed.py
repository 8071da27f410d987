RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def acquire(redis, holder):
    return bool(redis.set("lock", holder, nx=True, ex=10))


def release(redis, holder):
    redis.eval(RELEASE, 1, "lock", holder)
