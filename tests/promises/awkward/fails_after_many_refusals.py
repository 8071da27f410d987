"""It has a race. With requests one at a time it refuses often, and only then does it raise."""

from collections import Counter

refusals = Counter()


def allow(redis, user, limit, period):
    count = int(redis.get(user) or 0)
    if count < limit:
        redis.set(user, count + 1, ex=period)
        return True
    refusals[user] += 1
    if refusals[user] > 15:
        raise RuntimeError("too many refusals")
    return False
