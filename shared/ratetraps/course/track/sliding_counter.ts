// A sliding counter: this window's count, plus the part of the last one that is still in view.
import { Redis } from "ioredis";

const COUNT = `
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local window = math.floor(time[1] / period)
local overlap = 1 - (time[1] % period + time[2] / 1e6) / period
local counts = redis.call('HMGET', KEYS[1], window, window - 1)
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
if not counts[1] then  -- a new window: keep only the one before it
  redis.call('DEL', KEYS[1])
  redis.call('HSET', KEYS[1], window - 1, counts[2] or 0)
end
redis.call('HINCRBY', KEYS[1], window, 1)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
`;

export function connect(url: string) {
  return new Redis(url, { commandTimeout: 100, maxRetriesPerRequest: 0 });
}

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  try {
    return (await redis.eval(COUNT, 1, `counts:${user}`, limit, period)) === 1;
  } catch (error) {
    console.warn(`rate limiter is failing open: ${error}`);
    return true;
  }
}
