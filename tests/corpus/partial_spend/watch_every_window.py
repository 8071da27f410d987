"""Sound: fixed windows, all watched, and charged in one MULTI."""

import time


def allow(redis, user, limits, period):
    window = int(time.time() // period)
    keys = {f"{name}:{{{user}}}:{window}": limit for name, limit in limits.items()}

    def spend(pipe):
        counts = zip(pipe.mget(list(keys)), keys.values(), strict=True)
        if any(int(count or 0) >= limit for count, limit in counts):
            return False
        pipe.multi()
        for key in keys:
            pipe.incr(key).expire(key, period)
        return True

    return redis.transaction(spend, *keys, value_from_callable=True)
