"""Breaks address (a_whole_quota): a refusal is remembered by the last two hops. Behind two proxies,
those are the same for every client."""

import time
from ipaddress import ip_address, ip_network

from redis import Redis

COUNT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
if count <= tonumber(ARGV[1]) then return -1 end
return redis.call('PTTL', KEYS[1])
"""

blocked: dict[tuple, float] = {}  # a flood is turned away before any parsing


def parse(text: str):
    text = text.strip()
    if text.startswith("["):
        text = text[1 : text.index("]")]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    address = ip_address(text)
    return getattr(address, "ipv4_mapped", None) or address


def allow(
    redis: Redis, peer: str, forwarded_for: str, trusted: list[str], limit: int, period: int
) -> bool:
    chain = [*forwarded_for.split(","), peer] if forwarded_for else [peer]
    source, now = (*chain[-2:], tuple(trusted), limit, period), time.monotonic()
    if now < blocked.get(source, now):
        return False
    blocked.pop(source, None)
    networks = [ip_network(net) for net in trusted]
    for hop in reversed(chain):
        client = parse(hop)
        if not any(client in net for net in networks):
            break
    wait_ms = redis.eval(COUNT, 1, f"client:{client.packed[:8].hex()}", limit, period)
    if wait_ms >= 0:
        blocked[source] = now + wait_ms / 1000
    return wait_ms < 0
