// A fixed window for each user, which begins with their first request and ends with its TTL.
import { Redis } from "ioredis";

const COUNT = `
local count = redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], ARGV[2], 'NX')
return count <= tonumber(ARGV[1]) and 1 or 0
`;

export function connect(url: string) {
  return new Redis(url, { commandTimeout: 100, maxRetriesPerRequest: 0 });
}

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  try {
    return (await redis.eval(COUNT, 1, `count:${user}`, limit, period)) === 1;
  } catch (error) {
    console.warn(`rate limiter is failing open: ${error}`);
    return true;
  }
}
