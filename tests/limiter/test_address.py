"""client_address, for an ASGI scope and for a WSGI environ."""

import pytest

from ratetraps.limiter import address, client_address

PROXIES = ["10.0.0.0/8", "2001:db8:ffff::1", "unix"]


def scope(peer, *lines):
    headers = [(b"X-Forwarded-For", line.encode()) for line in lines]
    return {"client": peer and (peer, 5), "headers": headers}


def environ(peer, *lines):
    header = {"HTTP_X_FORWARDED_FOR": ",".join(lines)} if lines else {}
    return {"REQUEST_METHOD": "GET", "REMOTE_ADDR": peer or "", **header}


pytestmark = pytest.mark.parametrize("request_from", [scope, environ])


@pytest.mark.parametrize(
    ("peer", "user"),
    [
        ("192.0.2.1", "192.0.2.1"),
        ("::ffff:192.0.2.1", "192.0.2.1"),
        ("2001:db8:0:1::1", "2001:db8:0:1::/64"),
        ("2001:DB8:0:1:ffff:2:3:4", "2001:db8:0:1::/64"),
        ("2001:db8:0:2::1", "2001:db8:0:2::/64"),
        ("fe80::1%eth0", "fe80::/64"),
        ("testclient", "testclient"),
    ],
)
def test_a_user_is_an_ipv4_address_or_an_ipv6_64(request_from, peer, user):
    assert client_address(request_from(peer, "198.51.100.7")) == user


@pytest.mark.parametrize(
    ("peer", "lines", "user"),
    [
        ("192.0.2.1", ["198.51.100.7"], "192.0.2.1"),
        ("2001:db8:ffff::2", ["198.51.100.7"], "2001:db8:ffff::/64"),
        ("10.0.0.1", [], "10.0.0.1"),
        ("10.0.0.1", ["made up, 198.51.100.7, 192.0.2.1"], "192.0.2.1"),
        ("::ffff:10.0.0.1", ["198.51.100.7", "192.0.2.1, 10.0.0.2"], "192.0.2.1"),
        ("10.0.0.1", ["10.0.0.3, 10.0.0.2"], "10.0.0.3"),
        ("2001:db8:ffff::1", ["192.0.2.1:4711"], "192.0.2.1"),
        (None, ["[2001:db8::7]:4711"], "2001:db8::/64"),
    ],
)
def test_the_client_is_the_last_hop_that_is_no_trusted_proxy(request_from, peer, lines, user):
    assert client_address(request_from(peer, *lines), PROXIES) == user


@pytest.mark.parametrize(
    ("peer", "lines", "proxies"),
    [
        (None, ["192.0.2.1"], []),
        ("localhost", [], []),  # as some servers call a unix socket
        (None, [], PROXIES),
        ("10.0.0.1", ["192.0.2.1, unknown"], PROXIES),
        ("10.0.0.1", ["[]"], PROXIES),
    ],
)
def test_no_address_is_an_error_and_never_a_shared_limit(request_from, peer, lines, proxies):
    with pytest.raises(ValueError, match="no client address"):
        client_address(request_from(peer, *lines), proxies)


@pytest.mark.parametrize("proxies", ["10.0.0.1", ["proxy.example"], ["10.0.0.1/8"]])
def test_a_bad_list_of_proxies_is_named(request_from, proxies):
    with pytest.raises((TypeError, ValueError), match=r"10\.0\.0\.1|proxy\.example"):
        client_address(request_from("192.0.2.1"), proxies)


def test_a_proxy_that_is_not_trusted_is_reported_once(request_from, caplog):
    address._warn_of_a_proxy.cache_clear()
    client_address(request_from("192.0.2.1"))
    client_address(request_from("10.0.0.1", "192.0.2.1"), PROXIES)
    client_address(request_from("192.0.2.1", "192.0.2.1, 10.0.0.1"))  # the server has read it
    assert caplog.messages == []
    for client in "192.0.2.1", "192.0.2.2":
        assert client_address(request_from("10.0.0.1", client)) == "10.0.0.1"
    [warning] = caplog.messages
    assert "trusted_proxies" in warning
