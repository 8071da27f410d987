// Breaks backoff (spread_out): rounds the wait up to whole seconds, which removes all of the first
// attempt's jitter.
import type { Redis } from "ioredis";

const MAX_BACKOFF = 30;

export async function backoff(redis: Redis, client: string, attempt: number, retryAfter: number) {
  const step = Math.min(MAX_BACKOFF, 2 ** (attempt - 1));
  return Math.ceil(retryAfter + Math.random() * step); // rounded up, so never early
}
