-- GCRA, as a service in any language might run it. The key holds the time at which the user's
-- quota is whole again, in microseconds. Returns 1 to admit and 0 to refuse.
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2]) * 1e6
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local whole = math.max(now, tonumber(redis.call('GET', KEYS[1])) or 0) + math.floor(period / limit)
if whole - now > period then return 0 end
redis.call('SET', KEYS[1], string.format('%.0f', whole), 'PX', math.ceil((whole - now) / 1000))
return 1
