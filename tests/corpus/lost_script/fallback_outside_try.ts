// Breaks outage: the EVAL that follows NOSCRIPT is in the catch, where nothing catches its error.
// Goal: change this file so that it keeps `restart`. Counts stay exact, however
// often and whenever Redis forgets its scripts.
// Define: allow(redis, user, limit, period): Promise<boolean>
// Promises required: basics, restart, edge, race, shared, outage.
// Requests may run at the same time, in several servers or in one, where
// another can run at each `await`. They may be for one user or for several.
// Try: ratetraps lesson 14, check 14, hint 14

// A token bucket for each user: `limit` tokens, refilled evenly over `period` seconds.
import type { Redis } from "ioredis";

const SPEND = `
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
`;

let sha: string | undefined;

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  try {
    sha ??= String(await redis.script("LOAD", SPEND));
    return (await redis.evalsha(sha, 1, `bucket:${user}`, limit, period)) === 1;
  } catch (error) {
    if (String(error).includes("NOSCRIPT")) {
      return (await redis.eval(SPEND, 1, `bucket:${user}`, limit, period)) === 1;
    }
    console.warn(`rate limiter is failing open: ${error}`);
    return true;
  }
}
