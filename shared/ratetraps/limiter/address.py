"""Who a request is from, by network address."""

import re
from collections.abc import Collection
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from .logs import log
from .requests import Request, header_of, is_wsgi

Address = IPv4Address | IPv6Address
_UNIX = "unix"


def client_address(request: Request, trusted_proxies: Collection[str] = ()) -> str:
    """The IPv4 address, or the IPv6 /64, of an ASGI scope or a WSGI environ. One subscriber has a
    whole /64, and could otherwise take a new quota with each address in it.

    `trusted_proxies` holds addresses, networks, and "unix" for a peer on a unix socket. Only when
    the peer is one of them is X-Forwarded-For read, from the right, up to the first address that is
    not. Whatever stands to the left of that, the client wrote.
    """
    if isinstance(trusted_proxies, str):
        raise TypeError(f"trusted_proxies must be a list, as in [{trusted_proxies!r}]")
    networks = _networks(tuple(trusted_proxies))
    peer = request.get("REMOTE_ADDR") if is_wsgi(request) else (request.get("client") or [None])[0]
    if peer == "testclient":  # Starlette's TestClient
        return "testclient"

    def is_trusted(address: Address | None) -> bool:
        return any(address in network for network in networks) if address else False

    address = _parse(peer or "")
    if is_trusted(address) or (address is None and _UNIX in trusted_proxies):
        for hop in reversed(_forwarded_for(request)):
            if not is_trusted(address := _parse(hop)):
                break
    elif address and not trusted_proxies:
        # If the header names the peer, the web server has already read it for us.
        hops = _forwarded_for(request)
        if hops and address not in map(_parse, hops):
            _warn_of_a_proxy()
    if address is None:
        raise ValueError(
            "the request has no client address, so all visitors would share one limit. Behind a "
            'unix socket, have the proxy set X-Forwarded-For, and pass trusted_proxies=["unix"]'
        )
    return str(address if address.version == 4 else IPv6Network((int(address), 64), strict=False))


@lru_cache(maxsize=16)
def _networks(proxies: tuple[str, ...]) -> list[IPv4Network | IPv6Network]:
    return [ip_network(proxy) for proxy in proxies if proxy != _UNIX]


def _forwarded_for(request: Request) -> list[str]:
    return [hop.strip() for hop in header_of(request, "x-forwarded-for").split(",") if hop.strip()]


@cache  # so that a process warns only once
def _warn_of_a_proxy() -> None:
    log.warning(
        "A request has X-Forwarded-For, but client_address has no trusted_proxies. If your server "
        "is behind a proxy, all visitors now share one limit. Give the proxy's address, as in "
        'user=partial(client_address, trusted_proxies=["10.0.0.0/8"])'
    )


def _parse(text: str) -> Address | None:
    """Some proxies add the port, as in 192.0.2.1:443 and [2001:db8::1]:443."""
    with_port = re.fullmatch(r"\[(.*)\](?::\d+)?|([\d.]+):\d+", text)
    try:
        address = ip_address((with_port[1] or with_port[2]) if with_port else text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
