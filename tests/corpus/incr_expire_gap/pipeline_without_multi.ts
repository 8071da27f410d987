// Breaks crash (no_key_outlives_a_crash): ioredis's pipeline() is no transaction.
import type { Redis } from "ioredis";

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const key = `count:${user}`;
  const replies = await redis.pipeline().incr(key).expire(key, period, "NX").exec();
  return Number(replies?.[0][1]) <= limit;
}
