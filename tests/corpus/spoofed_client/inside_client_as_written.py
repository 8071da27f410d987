"""Breaks address (no_more_than_a_quota): if every hop is trusted, the first one is used as it was
written. So a client inside the network gets a new count for each port."""

import re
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
    if any(client in ip_network(network) for network in trusted):
        return forwarded_for.split(",")[0].strip() or peer
    return str(client if client.version == 4 else ip_network((client, 64), strict=False))


def allow(
    redis: Redis, peer: str, forwarded_for: str, trusted: list[str], limit: int, period: int
) -> bool:
    """`trusted` has the networks of our own proxies, such as ["10.0.0.0/8"]."""
    key = f"count:{identify(peer, forwarded_for, trusted)}"
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    count: int = pipe.execute()[0]
    return count <= limit
