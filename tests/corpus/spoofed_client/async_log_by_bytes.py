"""Sound: an async sliding log, keyed by the address's bytes. Garbage is left out."""

import uuid
from contextlib import suppress
from ipaddress import ip_address, ip_network

RECORD = """
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[2] * 1e6)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[1]) then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
return redis.call('EXPIRE', KEYS[1], ARGV[2])
"""


def addresses(texts):
    for text in map(str.strip, texts):
        if text.startswith("[") or text.count(":") == 1:
            text = text.rpartition(":")[0].strip("[]")
        with suppress(ValueError):
            address = ip_address(text)
            yield address.ipv4_mapped or address if address.version == 6 else address


async def allow(redis, peer, forwarded_for, trusted, limit, period):
    path = list(addresses([*forwarded_for.split(","), peer]))
    networks = [ip_network(network) for network in trusted]
    strangers = [hop for hop in path if not any(hop in network for network in networks)]
    client = strangers[-1] if strangers else path[0]
    return await redis.eval(RECORD, 1, client.packed[:8], limit, period, uuid.uuid4().hex)
