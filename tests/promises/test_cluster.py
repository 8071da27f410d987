"""`cluster` judges without a cluster. Here a real node, which holds every slot, checks it."""

import runpy
import time

import pytest
from redis import Redis, ResponseError
from redis.exceptions import ClusterCrossSlotError

from ratetraps.audit.audit import Audit
from ratetraps.lab.redis.backends import free_port, local_redis
from ratetraps.lab.redis.hash_slots import _KEYS, keys_of, slot_of
from support import needs_redis

pytestmark = needs_redis

LIMITER = """
BOTH = "redis.call('INCR', KEYS[2]); return redis.call('INCR', KEYS[1])"
SUFFIXED = "return redis.call('INCR', KEYS[1] .. ':count')"
WITH_TTL = "local n = redis.call('INCR', KEYS[1]); redis.call('EXPIRE', KEYS[1], KEYS[2]); return n"

def watching(redis, watched, written):
    with redis.pipeline() as pipe:
        pipe.watch(watched)
        pipe.multi()
        return pipe.incr(written).execute()[0]

def allow(redis, user, limit, period):
    a, b, tag = "a:" + user, "b:" + user, "{%%s}" %% user
    return (%s) <= limit
"""
# Each is the count in LIMITER's last line.
SERVED = {
    "one key": "redis.incr(a)",
    "two keys with a hash tag": "redis.eval(BOTH, 2, tag + a, tag + b)",
    "MULTI with a hash tag": "redis.pipeline().incr(tag + a).incr(tag + b).execute()[0]",
    "plain pipeline": "redis.pipeline(transaction=False).incr(a).incr(b).execute()[0]",
    "MGET with a hash tag": "redis.incr(tag + a) + any(redis.mget(tag + b, tag))",
    "WATCH with a hash tag": "watching(redis, tag + a, tag + b)",
}
CROSS_SLOT = {
    "two keys": "redis.eval(BOTH, 2, a, b)",
    "empty braces": "redis.eval(BOTH, 2, '{}' + a, '{}' + b)",
    "empty braces before a hash tag": "redis.eval(BOTH, 2, '{}' + a + tag, '{}' + b + tag)",
    "MULTI": "redis.pipeline().incr(a).incr(b).execute()[0]",
    "MGET": "redis.incr(a) + any(redis.mget(a, b))",
    "an argument in KEYS": "redis.eval(WITH_TTL, 2, a, period)",
}
# The arguments of a call to each command that `keys_of` lists, and to a few that it need not.
CALLS = {
    # Redis 7.0's GETKEYS wants an argument, even for a command that takes none.
    "0": "TIME PING INFO EXEC DISCARD UNWATCH DBSIZE RANDOMKEY ECHO SELECT SCAN KEYS",
    "FLUSH": "SCRIPT FUNCTION",
    "a": "GET INCR",
    "a 1": "PUBLISH SET EXPIRE",
    "a b": "RENAME RENAMENX RPOPLPUSH",
    "a b c": "DEL UNLINK EXISTS TOUCH MGET WATCH PFCOUNT PFMERGE SMOVE HSET",
    "a b c d": "SUNION SINTER SDIFF SUNIONSTORE SINTERSTORE SDIFFSTORE MSET MSETNX",
    "a b REPLACE": "COPY",
    "a b LEFT RIGHT": "LMOVE",
    "a b 0 -1": "ZRANGESTORE",
    "AND a b c": "BITOP",
    "script 2 a b c": "EVAL EVAL_RO EVALSHA EVALSHA_RO FCALL FCALL_RO",
    "a 2 b c": "ZUNIONSTORE ZINTERSTORE ZDIFFSTORE",
    "2 a b WITHSCORES": "ZUNION ZINTER ZDIFF",
    "2 a b LIMIT 1": "ZINTERCARD SINTERCARD",
    "2 a b LEFT": "LMPOP",
    "2 a b MIN": "ZMPOP",
}
COMMANDS = {name: f"{name} {args}" for args, names in CALLS.items() for name in names.split()}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    config = tmp_path_factory.mktemp("cluster") / "nodes.conf"
    options = ["--cluster-enabled", "yes", "--cluster-config-file", str(config)]
    with (
        local_redis(*options, "--cluster-port", str(free_port())) as port,
        Redis("127.0.0.1", port) as redis,
    ):
        redis.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
        for _ in range(1200):
            if redis.cluster("INFO")["cluster_state"] == "ok":
                break
            time.sleep(0.05)
        else:
            pytest.fail("the cluster did not come up")
        yield redis


def on_the_node(node, path):
    node.flushall()
    allow = runpy.run_path(str(path))["allow"]
    return [allow(node, "ana", 2, 60) for _ in range(3)]


def judged(lab, path):
    [verdict] = Audit(path).run(lab, replay="cluster")
    return verdict


@pytest.mark.parametrize("case", SERVED)
@pytest.mark.slow
def test_what_the_node_serves_is_kept(lab, node, write, case):
    path = write(LIMITER % SERVED[case])
    assert on_the_node(node, path) == [True, True, False]
    assert judged(lab, path).verdict == "kept"


@pytest.mark.parametrize("case", CROSS_SLOT)
def test_what_the_node_refuses_is_broken(lab, node, write, case):
    path = write(LIMITER % CROSS_SLOT[case])
    with pytest.raises(ClusterCrossSlotError):
        on_the_node(node, path)
    verdict = judged(lab, path)
    assert (verdict.verdict, verdict.detail.count("(slot ")) == ("broken", 2)


def test_stricter_on_purpose_about_an_undeclared_key(lab, node, write):
    """This node serves it, as the hash tag keeps it in the slot. Redis's rule for scripts is still
    to declare every key: only then can a node redirect the call while that slot migrates."""
    path = write(LIMITER % "redis.eval(SUFFIXED, 1, tag)")
    assert on_the_node(node, path) == [True, True, False]
    verdict = judged(lab, path)
    assert verdict.verdict == "broken"
    assert "was not passed in KEYS" in verdict.detail


def test_stricter_on_purpose_about_a_watch_in_another_slot(lab, node, write):
    """This node serves it, as it holds both slots. A second node would not see the WATCH."""
    path = write(LIMITER % "watching(redis, a, b)")
    assert on_the_node(node, path) == [True, True, False]
    verdict = judged(lab, path)
    assert (verdict.verdict, verdict.detail.count("(slot ")) == ("broken", 2)


def test_slot_of_agrees_with_the_node(node):
    hypothesis = pytest.importorskip("hypothesis")
    some = hypothesis.strategies
    parts = some.sampled_from([b"{", b"}", b"\n", b"a"]) | some.binary(max_size=4)

    @hypothesis.settings(derandomize=True, database=None, deadline=None, max_examples=300)
    @hypothesis.given(some.lists(parts, max_size=8).map(b"".join))
    @hypothesis.example(b"{}{a}")
    @hypothesis.example(b"}{{a}}{b}")
    def agrees(key):
        assert slot_of(key) == node.execute_command("CLUSTER KEYSLOT", key)

    agrees()


def getkeys(node, command):
    try:
        return node.execute_command("COMMAND", "GETKEYS", *command)
    except ResponseError as error:
        if "no key arguments" not in str(error):
            raise
        return []


def test_keys_of_agrees_with_the_node(node, monkeypatch):
    monkeypatch.delitem(node.response_callbacks, "COMMAND")  # it expects the table of commands
    assert set(_KEYS) <= set(COMMANDS)
    calls = {name: call.encode().split() for name, call in COMMANDS.items()}
    ours = {name: keys_of(call) for name, call in calls.items()}
    assert ours == {name: getkeys(node, call) for name, call in calls.items()}
