"""Sound: GCRA, with the rule's length and a colon in front of the two names."""

SPEND = """
local limit, period = tonumber(ARGV[1]), ARGV[2] * 1e6
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local due = math.max(now, redis.call('GET', KEYS[1]) or now) + math.floor(period / limit)
if due - now > period then return 0 end
redis.call('SET', KEYS[1], string.format('%.0f', due), 'PX', math.ceil((due - now) / 1000))
return 1
"""


def allow(redis, rule, user, limit, period):
    return redis.eval(SPEND, 1, f"due:{len(rule)}:{rule}{user}", limit, period) == 1
