// Breaks spelling (no_more_than_a_quota): calls normalize() with its default of NFC, so full-width
// letters get their own count.
import type { Redis } from "ioredis";

export async function allow(redis: Redis, email: string, limit: number, period: number) {
  const key = `guesses:${email.normalize().trim().toLowerCase()}`;
  const replies = await redis.multi().incr(key).expire(key, period, "NX").exec();
  return Number(replies?.[0]?.[1]) <= limit;
}
