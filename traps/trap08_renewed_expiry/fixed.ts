// A counter for each user, which starts with their first request and lasts `period` seconds.
import type { Redis } from "ioredis";

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const key = `count:${user}`;
  const replies = await redis.multi().incr(key).expire(key, period, "NX").exec();
  const count = Number(replies?.[0][1]);
  return count <= limit;
}
