"""Real TLS: certificates, a distant Redis, and a cluster that announces IP addresses."""

import ssl
from contextlib import ExitStack, contextmanager

import pytest
import redis

from limiters import Network, admits, at_once, both, flags, opened, until
from ratetraps.lab.redis.backends import free_port, local_redis
from ratetraps.limiter import AsyncLimiter, Limiter

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["TLSv1.3", "TLSv1.2"])
def tls(request, certify):
    """A Redis that needs every step of a handshake. Gives its port, and a URL for any port."""
    port, settings = free_port(), certify("IP:127.0.0.1")
    settings |= {"tls-port": port, "tls-protocols": request.param, "requirepass": "word"}
    query = f"client_name=a&ssl_ca_certs={settings['tls-cert-file']}"
    with local_redis(*flags(settings)):
        yield port, f"rediss://:word@127.0.0.1:{{}}/2?{query}".format


@both
def test_the_certificate_and_its_name_are_checked(kind, tls, caplog):
    port, url = tls
    with opened(kind, url(port)) as limiter:
        assert admits(limiter, kind.__name__) == 3
    for wrong in url(port).partition("?")[0], url(port).replace("127.0.0.1", "localhost"):
        with opened(kind, wrong) as limiter:
            assert limiter.hit("ana").without_redis
    assert caplog.text.count("CERTIFICATE_VERIFY_FAILED") == 2


@both
def test_with_the_default_timeout_it_connects_at_a_round_trip_of_60_ms(kind, tls):
    """The handshake takes 0.3 s or more. Then the connection is cut under 32 callers."""
    port, url = tls

    def all_refused_by_redis():
        decisions = at_once(limiter, [f"distant {kind}"] * 32, threads=32)
        return not any(decision or decision.without_redis for decision in decisions)

    with Network(port, 0.06) as network, opened(kind, url(network.port), timeout=0.1) as limiter:
        until(all_refused_by_redis)
        network.cut()
        until(all_refused_by_redis)


def test_after_the_long_handshake_a_reply_has_the_short_timeout(tls, monkeypatch):
    port, url = tls
    receive, timeouts = ssl.SSLSocket.recv_into, []

    def note_the_timeout(self, *args):
        timeouts.append(self.gettimeout())
        return receive(self, *args)

    with opened(Limiter, url(port), timeout=45) as limiter:
        limiter.hit("ana")
        monkeypatch.setattr(ssl.SSLSocket, "recv_into", note_the_timeout)
        limiter.hit("ana")
    assert max(timeouts) == 45


@contextmanager
def tls_cluster(settings, folder):
    """Two primaries. Gives their TLS ports."""
    ports, buses = [free_port(), free_port()], [free_port(), free_port()]
    with ExitStack() as stack:
        nodes = []
        for port, bus, slots in zip(ports, buses, [(0, 8191), (8192, 16383)], strict=True):
            own = {"tls-port": port, "cluster-port": bus, "cluster-config-file": folder / str(port)}
            own |= {"cluster-enabled": "yes", "tls-cluster": "yes", "dir": folder}
            plain = stack.enter_context(local_redis(*flags(settings | own)))
            nodes.append(stack.enter_context(redis.Redis("127.0.0.1", plain, protocol=2)))
            nodes[-1].execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        nodes[0].execute_command("CLUSTER", "MEET", "127.0.0.1", ports[1], buses[1])
        until(lambda: all(b"state:ok" in n.execute_command("CLUSTER", "INFO") for n in nodes))
        yield ports, nodes


def test_a_cluster_that_announces_addresses_may_have_certificates_for_the_urls_name(
    certify, tmp_path, caplog
):
    settings = certify("DNS:localhost")
    with tls_cluster(settings, tmp_path) as (ports, nodes):
        url = f"rediss://localhost:{ports[0]}?ssl_ca_certs={settings['tls-cert-file']}"
        for kind in Limiter, AsyncLimiter:
            with opened(kind, url) as limiter:
                assert [admits(limiter, f"{kind} {n}") for n in range(10)] == [3] * 10
        assert (all(node.dbsize() for node in nodes), caplog.messages) == (True, [])

        # A trusted certificate, but for another name, is still refused.
        other = certify("DNS:elsewhere.test")
        trusted = tmp_path / "both"
        trusted.write_text("".join(s["tls-cert-file"].read_text() for s in (settings, other)))
        files = [
            str(word) for name in ("tls-cert-file", "tls-key-file") for word in (name, other[name])
        ]
        nodes[1].config_set(*files)
        with opened(kind, f"rediss://localhost:{ports[0]}?ssl_ca_certs={trusted}") as limiter:
            assert {limiter.hit(str(n)).without_redis for n in range(10)} == {True, False}
        assert "mismatch" in caplog.text
