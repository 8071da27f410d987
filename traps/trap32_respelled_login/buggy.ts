// Password guesses: `limit` for each account, in a window of `period` seconds.
import type { Redis } from "ioredis";

/** The login finds the account by this. */
export function accountOf(email: string) {
  return email.normalize("NFKC").trim().toLowerCase();
}

export async function allow(redis: Redis, email: string, limit: number, period: number) {
  const key = `guesses:${email}`;
  const replies = await redis.multi().incr(key).expire(key, period, "NX").exec();
  return Number(replies?.[0]?.[1]) <= limit;
}
