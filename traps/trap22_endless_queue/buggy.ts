// A leaky bucket: each user's requests are spaced evenly, `limit` in each `period` seconds.
import type { Redis } from "ioredis";

const ENQUEUE = `
local gap, maxWait = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local wait = math.max(0, (redis.call('GET', KEYS[1]) or now) - now)
redis.call('SET', KEYS[1], now + wait + gap, 'EX', math.ceil(wait + gap))
return tostring(wait)
`;

/** Seconds for the request to wait, or null to refuse it. Clients give up after `maxWait`. */
export async function enqueue(
  redis: Redis,
  user: string,
  limit: number,
  period: number,
  maxWait: number,
) {
  const wait = await redis.eval(ENQUEUE, 1, `free-at:${user}`, period / limit, maxWait);
  return wait === null ? null : Number(wait);
}
