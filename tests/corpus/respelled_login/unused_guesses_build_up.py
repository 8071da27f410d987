"""Breaks spelling (within_fixed_windows): each new window takes the limit off the count, which may
go below zero. So unused guesses build up."""

import unicodedata

from redis import Redis

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local state = redis.call('HMGET', KEYS[1], 'start', 'guesses')
local start = tonumber(state[1] or now)
local windows = math.max(0, math.floor((now - start) / period))
local guesses = (state[2] or 0) - windows * limit
if guesses >= limit then return 0 end
redis.call('HSET', KEYS[1], 'start', start + windows * period, 'guesses', guesses + 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def account_of(email: str) -> str:
    return unicodedata.normalize("NFKC", email).strip().lower()


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"guesses:{account_of(email)}", limit, period))
