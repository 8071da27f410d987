-- Requests in flight: a sorted set of their ids, each scored by the end of its own lease.
-- ARGV is the id, the cap and the lease in milliseconds. Gives the slots left, or -1.
local id, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
-- If Redis's clock has stepped back, a lease ends too late. An id ends with the length of its
-- lease, since during a deploy another server may be giving out longer ones.
for _, other in ipairs(redis.call('ZRANGEBYSCORE', KEYS[1], now + lease + 1, '+inf')) do
  redis.call('ZADD', KEYS[1], 'LT', now + (other:match(':(%d+)$') or lease), other)
end

local free = cap - redis.call('ZCARD', KEYS[1])
if free <= 0 then return -1 end
redis.call('ZADD', KEYS[1], now + lease, id)
if redis.call('PTTL', KEYS[1]) < lease then redis.call('PEXPIRE', KEYS[1], lease) end
return free - 1
