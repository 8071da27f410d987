// A counter for each user and window: `limit` requests in each `period` seconds.
import type { Redis } from "ioredis";

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const window = Math.floor(Date.now() / 1000 / period);
  const key = `count:${user}:${window}`;
  const replies = await redis.multi().incr(key).expire(key, period).exec();
  const count = Number(replies?.[0][1]);
  return count <= limit;
}
