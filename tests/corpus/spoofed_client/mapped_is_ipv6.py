"""Breaks address (a_whole_quota): every IPv4 client of a dual-stack socket is in the same
/64."""

import re
from ipaddress import ip_address, ip_network


def parse(text):
    with_port = re.fullmatch(r"\[(.+)\]:\d+|([\d.]+):\d+", text)
    address = ip_address((with_port[1] or with_port[2]) if with_port else text)
    return address


def identify(peer, forwarded_for, trusted):
    hops = forwarded_for.split(",") if forwarded_for else []
    client = parse(peer)
    while hops and any(client in ip_network(network) for network in trusted):
        client = parse(hops.pop().strip())
    return str(client if client.version == 4 else ip_network((client, 64), strict=False))


def allow(redis, peer, forwarded_for, trusted, limit, period):
    key = f"count:{identify(peer, forwarded_for, trusted)}"
    count = redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0]
    return count <= limit
