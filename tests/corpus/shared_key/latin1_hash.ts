// Breaks apart (a_whole_quota): Latin-1 keeps only the low byte of each character.
import { debuglog } from "node:util";
import type { Redis } from "ioredis";

const debug = debuglog("limiter");

export async function allow(
  redis: Redis, rule: string, user: string, limit: number, period: number,
) {
  const key = `count:${limit}/${period}:${Buffer.from(JSON.stringify([rule, user]), "latin1").toString("hex")}`;
  const replies = await redis.multi().incr(key).expire(key, period, "NX").exec();
  const count = Number(replies?.[0][1]);
  if (count > limit) debug("rule %j refuses %j", rule, user);
  return count <= limit;
}
