// A sliding counter: this window's count, plus the part of the last one that is still in view.
import type { Redis } from "ioredis";

const COUNT = `
local limit, period, overlap = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local counts = redis.call('MGET', KEYS[1], KEYS[2])
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], 2 * period, 'NX')
return 1
`;

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const [seconds, microseconds] = (await redis.time()).map(Number);
  const now = seconds + microseconds / 1e6;
  const window = Math.floor(now / period);
  const keys = [window, window - 1].map((number) => `{count:${user}}:${number}`);
  const overlap = 1 - (now % period) / period;
  return (await redis.eval(COUNT, 2, ...keys, limit, period, overlap)) === 1;
}
