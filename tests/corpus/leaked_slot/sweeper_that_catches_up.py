"""Sound: each server drops its users' old slots twice a second. After a delay, its loop makes up
for every sweep that it missed."""

import os
import threading
import time

ENTER = """
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now + lease, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""
SWEEP = """
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
return redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
"""

INTERVAL = 0.5
watched = {}  # key -> until when this server sweeps it
lock = threading.Lock()
started_in = None
start_lock = threading.Lock()


def start_once(target, *args):
    """Threads do not survive a fork, so each process starts its own on first use."""
    global started_in
    with start_lock:
        if started_in != os.getpid():
            started_in = os.getpid()
            threading.Thread(target=target, args=args, daemon=True).start()


def sweeper(redis):
    due = time.monotonic()
    while True:
        due += INTERVAL
        time.sleep(max(0, due - time.monotonic()))
        with lock:
            for key in [key for key, end in watched.items() if end < time.monotonic()]:
                del watched[key]
            keys = list(watched)
        for key in keys:
            redis.eval(SWEEP, 1, key)


def acquire(redis, user, request, cap, lease):
    start_once(sweeper, redis)
    key = f"running:{user}"
    with lock:
        known = watched.get(key, float("-inf")) > time.monotonic()
    if not known:
        redis.eval(SWEEP, 1, key)
    with lock:
        watched[key] = time.monotonic() + 2 * lease
    return bool(redis.eval(ENTER, 1, key, request, cap, lease))


def release(redis, user, request):
    redis.zrem(f"running:{user}", request)
