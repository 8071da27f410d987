"""Breaks all-or-none (a_whole_quota): until the refund, another request finds the narrow limit
empty."""

import time


def allow(redis, user, limits, period):
    window = int(time.time() // period)
    keys = {f"{name}:{{{user}}}:{window}": limit for name, limit in limits.items()}
    charged = []
    for key in sorted(keys, key=keys.get):
        charged.append(key)
        count, _ = redis.pipeline().incr(key).expire(key, period).execute()
        if count > keys[key]:
            for spent in charged:
                redis.decr(spent)
            return False
    return True
