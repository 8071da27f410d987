// A counter for each user, which starts with their first request and lasts `period` seconds.
import type { Redis } from "ioredis";

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const key = `count:${user}`;
  const count = await redis.incr(key);
  if (count === 1) await redis.expire(key, period);
  return count <= limit;
}
