// Sound: queues a user's requests, grows 1 s batches by one token, and caches an empty bucket.
import type { Redis } from "ioredis";

// Returns the tokens taken, and the milliseconds until the bucket has another.
const TAKE = `
local limit, period, wanted = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local taken = math.min(wanted, math.floor(tokens))
redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
local wait = math.max(0, 1 - (tokens - taken)) * period / limit
return {taken, math.floor(wait * 1000)}
`;

type Stock = {
  left: number;
  size: number;
  end: number;
  emptyUntil: number;
  turn: Promise<unknown>;
};

const stocks = new Map<string, Stock>();

async function spend(redis: Redis, stock: Stock, key: string, limit: number, period: number) {
  const now = performance.now();
  if (now >= stock.end) stock.left = stock.size = 0;
  if (stock.left === 0 && now >= stock.emptyUntil) {
    const wanted = Math.min(10, stock.size + 1);
    const [taken, wait] = (await redis.eval(TAKE, 1, key, limit, period, wanted)) as number[];
    stock.left = stock.size = taken;
    stock.end = now + 1000;
    stock.emptyUntil = now + Math.min(1000, wait);
  }
  if (stock.left === 0) return false;
  stock.left -= 1;
  return true;
}

export async function allow(redis: Redis, user: string, limit: number, period: number) {
  const stock: Stock = stocks.get(user) ?? {
    left: 0, size: 0, end: 0, emptyUntil: 0, turn: Promise.resolve(),
  };
  stocks.set(user, stock);
  const answer = stock.turn.then(() => spend(redis, stock, `bucket:${user}`, limit, period));
  stock.turn = answer.catch(() => {});
  return answer;
}
