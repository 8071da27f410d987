"""Breaks address (no_more_than_a_quota): repeated entries are dropped. A client that forges its own
address removes the entry that the proxy wrote."""

import re
from ipaddress import ip_address, ip_network

from redis import Redis


def parse(text: str):
    text = text.strip()
    with_port = re.fullmatch(r"\[(.+)\](?::\d+)?|([\d.]+):\d+", text)
    address = ip_address((with_port[1] or with_port[2]) if with_port else text)
    return getattr(address, "ipv4_mapped", None) or address


def allow(
    redis: Redis, peer: str, forwarded_for: str, trusted: list[str], limit: int, period: int
) -> bool:
    networks = [ip_network(network) for network in trusted]
    entries = [hop.strip() for hop in forwarded_for.split(",")] if forwarded_for else []
    hops = list(dict.fromkeys(entries))  # some proxies append the same address twice
    client = parse(peer)
    while hops and any(client in network for network in networks):
        client = parse(hops.pop())
    key = f"count:{client.packed[:8].hex()}"
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    return pipe.execute()[0] <= limit
