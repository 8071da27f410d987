// Breaks race (no_more_than_a_quota): WATCH belongs to the connection, and one request's EXEC ends
// every request's watch.
import type { Redis } from "ioredis";

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const key = `bucket:${user}`;
  for (;;) {
    await redis.watch(key);
    const now = Date.now() / 1000;
    const [stored, at] = await redis.hmget(key, "tokens", "at");
    const elapsed = Math.max(0, now - Number(at ?? now));
    const tokens = Math.min(limit, Number(stored ?? limit) + (elapsed * limit) / period);
    if (tokens < 1) return false;
    if (await redis.multi().hset(key, { tokens: tokens - 1, at: now }).expire(key, period).exec()) return true;
  }
}
