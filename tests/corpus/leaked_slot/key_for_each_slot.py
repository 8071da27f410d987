"""Sound: each slot is a key with a TTL, which only its owner can delete."""

RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def acquire(redis, user, request, cap, lease):
    for number in range(cap):
        if redis.set(slot := f"slot:{user}:{number}", request, nx=True, ex=lease):
            redis.set(f"slot-of:{request}", slot, ex=5 * lease)
            return True
    return False


def release(redis, user, request):
    slot = redis.get(f"slot-of:{request}")
    if slot:
        redis.eval(RELEASE, 1, slot, request)
