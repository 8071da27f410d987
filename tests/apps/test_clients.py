"""The Redis clients that teams use, beyond plain redis-py and ioredis."""

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.lab.redis import topology
from support import ROOT

SCRIPT = '''"redis.call('SET', KEYS[1], 0, 'NX', 'EX', 60) return redis.call('INCR', KEYS[1])"'''


def assert_counts(lab, path):
    [verdict] = Audit(path).run(lab, "basics:0")
    assert verdict.verdict == "kept", verdict.detail


@pytest.mark.parametrize(
    "client", ["valkey.Valkey", "redis.RedisCluster", "redis.asyncio.RedisCluster"]
)
def test_a_python_client_counts(real_lab, write, client):
    define, wait = ("async def", "await") if "asyncio" in client else ("def", "")
    path = write(f"""
        import {client.rpartition(".")[0]}
        def connect(url): return {client}.from_url(url)
        {define} allow(client, user, limit): return {wait} client.eval({SCRIPT}, 1, user) <= limit
    """)
    assert_counts(real_lab, path)


def test_the_cluster_client_of_ioredis_counts(real_lab, write, with_packages):
    source = f"""
        import {{ Cluster }} from "ioredis";
        export const connect = (url) => new Cluster([url]);
        export const allow = async (r, user, limit) => (await r.eval({SCRIPT}, 1, user)) <= limit;
    """
    assert_counts(real_lab, write(source, "mine.mjs"))


def test_node_redis_is_the_stock_client_where_ioredis_is_not_installed(
    lab, write, node_examples, monkeypatch
):
    monkeypatch.delenv("NODE_PATH", raising=False)
    source = f"""
        export const allow = async (redis, user, limit) =>
          (await redis.eval({SCRIPT}, {{ keys: [user] }})) <= limit;
    """
    path = write(source, "mine.mjs")
    (path.parent / "node_modules").mkdir()
    (path.parent / "node_modules/redis").symlink_to(node_examples / "node_modules/redis")
    assert_counts(lab, path)


def test_the_one_node_holds_every_slot_in_either_protocol():
    def ask(subcommand, resp3=False):
        return topology.answer([b"CLUSTER", subcommand], resp3=resp3).value

    [shard] = ask(b"shards", resp3=True)
    assert (shard[b"slots"], shard[b"nodes"][0][b"port"]) == ([0, 16383], 1)
    assert ask(b"SHARDS")[0][:2] == [b"slots", [0, 16383]]
    assert b"cluster_state:ok\r\n" in ask(b"INFO")


def test_a_bare_script_counts_through_the_wrapper_in_the_docs(lab, write):
    wrapper = (ROOT / "examples/lua/wrapper.py").read_text(encoding="utf-8")
    assert wrapper in (ROOT / "docs/audit.md").read_text(encoding="utf-8")
    assert_counts(lab, write(wrapper.replace("examples/", f"{ROOT}/examples/")))
