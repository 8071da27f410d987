"""Breaks race (no_more_than_a_quota): a random pause makes the bad order rarer, and no more."""

import random
import time

from bucket import spend


def allow(redis, user, limit, period):
    global current
    time.sleep(random.random() / 100)
    current = user
    redis.exists("maintenance")
    return spend(redis, current, limit, period)
