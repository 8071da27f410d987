"""Breaks address (within_fixed_windows): a separate command starts each new window. Requests that
arrive together each start it again, and are all admitted."""

import re
import time
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from redis import Redis


def parse(text: str) -> IPv4Address | IPv6Address:
    with_port = re.fullmatch(r"\[(.+)\]:\d+|([\d.]+):\d+", text)
    address = ip_address((with_port[1] or with_port[2]) if with_port else text)
    return getattr(address, "ipv4_mapped", None) or address


def identify(peer: str, forwarded_for: str, trusted: list[str]) -> str:
    hops = forwarded_for.split(",") if forwarded_for else []
    client = parse(peer)
    while hops and any(client in ip_network(network) for network in trusted):
        client = parse(hops.pop().strip())
    return str(client if client.version == 4 else ip_network((client, 64), strict=False))


def allow(
    redis: Redis, peer: str, forwarded_for: str, trusted: list[str], limit: int, period: int
) -> bool:
    key = f"count:{identify(peer, forwarded_for, trusted)}"
    now = time.time()
    pipe = redis.pipeline()
    pipe.hsetnx(key, "start", now)
    pipe.hget(key, "start")
    pipe.hincrby(key, "count", 1)
    pipe.expire(key, 2 * period)
    _, start, count, _ = pipe.execute()
    if now - float(start) >= period:
        redis.hset(key, mapping={"start": now, "count": 1})
        return True
    return bool(count <= limit)
