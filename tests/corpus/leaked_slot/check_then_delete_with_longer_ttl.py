"""Breaks slots (within_the_cap): a release checks the slot's owner, and then deletes the slot. The
key lasts a second longer than the lease, and may expire between the two commands."""

from redis import Redis

held: dict[str, str] = {}  # the slot's key, by request


def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    for key in (f"slot:{number}:{user}" for number in range(cap)):
        if redis.set(key, request, nx=True, ex=lease + 1):
            held[request] = key
            return True
    return False


def release(redis: Redis, user: str, request: str) -> None:
    if redis.get(key := held.pop(request)) == request.encode():
        redis.delete(key)
