// A token bucket for each user: `limit` tokens, refilled evenly over `period` seconds.
import type { Redis } from "ioredis";

const ATTEMPTS = 5;
const idle: Redis[] = []; // WATCH belongs to a connection, so each request needs one to itself

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const key = `bucket:${user}`;
  const connection = idle.pop() ?? redis.duplicate();
  try {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      await connection.watch(key);
      const [stored, at] = await connection.hmget(key, "tokens", "at");
      const now = Date.now() / 1000;
      const elapsed = Math.max(0, now - Number(at ?? now));
      const tokens = Math.min(limit, Number(stored ?? limit) + (elapsed * limit) / period);
      if (tokens < 1) {
        await connection.unwatch();
        return false;
      }
      const spend = connection.multi().hset(key, { tokens: tokens - 1, at: now });
      if (await spend.expire(key, period).exec()) return true;
    }
    return false;
  } finally {
    idle.push(connection);
  }
}
