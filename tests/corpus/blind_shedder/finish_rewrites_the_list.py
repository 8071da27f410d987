"""Breaks reserve (the_reserve_is_kept): `finish` reads the list and writes it back, which erases a
request that was admitted in between."""

import json

from redis import Redis

LEASE = 300
ADMIT = """
local room, lease = tonumber(ARGV[2]), tonumber(ARGV[3])
local now = tonumber(redis.call('TIME')[1])
local running, count = {}, 0
for request, ends in pairs(cjson.decode(redis.call('GET', KEYS[1]) or '{}')) do
  if ends > now then running[request], count = ends, count + 1 end
end
if count >= room then return 0 end
running[ARGV[1]] = now + lease
redis.call('SET', KEYS[1], cjson.encode(running), 'EX', lease)
return 1
"""


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    if critical:
        return True
    return bool(redis.eval(ADMIT, 1, "ordinary", request, capacity - reserve, LEASE))


def finish(redis: Redis, request: str, critical: bool) -> None:
    if not critical:
        running = json.loads(redis.get("ordinary") or "{}")
        if running.pop(request, None) is not None:
            redis.set("ordinary", json.dumps(running), xx=True, keepttl=True)
