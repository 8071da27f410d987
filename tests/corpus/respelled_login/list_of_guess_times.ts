// Sound: keeps the times of the last `limit` guesses in a list, under the encoded account.
import type { Redis } from "ioredis";

const GUESS = `
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local oldest = redis.call('LINDEX', KEYS[1], limit - 1)
if limit < 1 or (oldest and now - oldest < period * 1000) then return 0 end
redis.call('LPUSH', KEYS[1], now)
redis.call('LTRIM', KEYS[1], 0, limit - 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
`;

/** The login finds the account by this. */
export function accountOf(email: string) {
  return email.normalize("NFKC").trim().toLowerCase();
}

export async function allow(redis: Redis, email: string, limit: number, period: number) {
  const key = `guesses:${Buffer.from(accountOf(email)).toString("base64url")}`;
  return (await redis.eval(GUESS, 1, key, limit, period)) === 1;
}
