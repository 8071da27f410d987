"""Sound: it answers first. A thread tries the dark limit after 10 ms, and warns 20 ms later."""

import logging
import threading
import time

COUNT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return count
"""


def try_dark_limit(redis, user, period, dark_limit):
    time.sleep(0.01)
    if redis.eval(COUNT, 1, f"dark:{user}", period) > dark_limit:
        time.sleep(0.02)
        logging.warning("the dark limit would refuse %s", user)


def allow(redis, user, limit, period, dark_limit):
    if redis.eval(COUNT, 1, f"real:{user}", period) > limit:
        return False
    threading.Thread(target=try_dark_limit, args=(redis, user, period, dark_limit)).start()
    return True
