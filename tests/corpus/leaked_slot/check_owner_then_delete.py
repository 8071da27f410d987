"""Breaks slots (within_the_cap): the slot can pass to another request between the GET and the
DEL."""


def acquire(redis, user, request, cap, lease):
    for number in range(cap):
        if redis.set(slot := f"slot:{user}:{number}", request, nx=True, ex=lease):
            redis.set(f"slot-of:{request}", slot, ex=5 * lease)
            return True
    return False


def release(redis, user, request):
    slot = redis.get(f"slot-of:{request}")
    if slot and redis.get(slot) == request.encode():
        redis.delete(slot)
