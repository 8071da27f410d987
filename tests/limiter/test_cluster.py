"""The limiter on a real Redis Cluster of three primaries, each with a replica."""

import os
import signal
from contextlib import ExitStack, contextmanager
from itertools import count, permutations

import pytest
from redis import Redis
from redis.crc import key_slot

from limiters import DAY, admits, admitted, at_once, both, flags, opened, socket_folder, until
from ratetraps.lab.redis.backends import free_port, local_redis
from ratetraps.limiter import AsyncLimiter, FixedWindow, Limiter, SlidingLog, TokenBucket
from ratetraps.limiter.scripts import hash_tag
from support import needs_redis

pytestmark = [needs_redis, pytest.mark.slow]

RANGES = [range(5461), range(5461, 10923), range(10923, 16384)]
SETTINGS = {
    "cluster-enabled": "yes",
    "cluster-node-timeout": "60000",  # shortened only to lose a primary, so that load loses none
    "cluster-require-full-coverage": "no",
    "cluster-replica-validity-factor": "0",
    "cluster-allow-replica-migration": "no",
    "repl-diskless-sync-delay": "0",
}
_names = count()


class Node(Redis):
    def __init__(self, port, bus, folder):
        super().__init__("127.0.0.1", port, protocol=2, decode_responses=True, socket_timeout=60)
        self.port, self.bus, self.path = port, bus, folder / "s"
        self.url, self.id = f"redis://127.0.0.1:{port}", self.do("MYID")

    def do(self, *words):
        return self.execute_command("CLUSTER", *words)

    def holders(self):
        """The ports that it believes to hold each range of slots, the primary first."""
        return [[holder[1] for holder in holders] for _, _, *holders in sorted(self.do("SLOTS"))]

    def calls(self, command):
        return self.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


@contextmanager
def start_node():
    with socket_folder() as folder:
        bus = free_port()
        own = {"dir": folder, "cluster-config-file": folder / "nodes.conf", "cluster-port": bus}
        settings = SETTINGS | own | {"unixsocket": folder / "s"}
        with local_redis(*flags(settings)) as port, Node(port, bus, folder) as node:
            yield node


def meet(nodes):
    """Every node tells every other about itself now, and not when gossip gets round to it."""
    for node, other in permutations(nodes, 2):
        node.do("MEET", "127.0.0.1", other.port, other.bus)


@contextmanager
def start_cluster():
    """Nodes 0 to 2 hold RANGES, and 3 to 5 are treplica replicas."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(start_node()) for _ in range(6)]
        for epoch, node in enumerate(nodes, 1):
            node.do("SET-CONFIG-EPOCH", epoch)
        for node, slots in zip(nodes, RANGES, strict=False):
            node.do("ADDSLOTSRANGE", slots[0], slots[-1])
        meet(nodes)
        until(lambda: all(len(node.holders()) == 3 for node in nodes))
        pairs = list(zip(nodes[:3], nodes[3:], strict=True))
        for primary, replica in pairs:
            replica.do("REPLICATE", primary.id)
        for primary, replica in pairs:
            until(lambda replica=replica: replica.info()["master_link_status"] == "up")
            primary.flushall()  # a replica is listed only once it has copied something
            until(lambda replica=replica: replica.info()["slave_repl_offset"])
        meet(nodes)
        layout = [[primary.port, replica.port] for primary, replica in pairs]
        until(lambda: all(node.holders() == layout for node in nodes))
        until(lambda: all("cluster_state:ok" in node.do("INFO") for node in nodes))
        yield nodes


@pytest.fixture(scope="module")
def nodes():
    with start_cluster() as nodes:
        yield nodes


def slot_of(user):
    return key_slot(hash_tag(user))


def user_on(primary):
    """A new user, whose keys that primary holds."""
    return next(user for n in _names if slot_of(user := f"user {n}") in RANGES[primary])


def limits_everywhere(limiter):
    return [admits(limiter, user_on(primary)) for primary in range(3)] == [3, 3, 3]


@both
@pytest.mark.parametrize("seed", ["primary", "replica", "list", "unix socket"])
def test_counts_are_exact_through_any_seed(kind, nodes, seed):
    url = {
        "primary": nodes[0].url,
        "replica": nodes[4].url,
        "list": [node.url for node in nodes],
        "unix socket": f"unix://{nodes[0].path}",
    }[seed]
    users = [user_on(n % 3) for n in range(30)]
    with opened(kind, url) as limiter:
        decisions = at_once(limiter, users * 5)
    assert [admitted(decisions[n::30]) for n in range(30)] == [3] * 30


@both
def test_the_map_is_fetched_sparingly_and_then_calls_go_straight_to_treplica_node(kind, nodes):
    users = [user_on(n % 3) for n in range(1500)]
    for node in nodes:
        node.config_resetstat()
    with opened(kind, nodes[0].url) as limiter:
        assert admitted(at_once(limiter, users)) == 1500
        assert sum(node.calls("cluster|slots") for node in nodes) < 200
        for node in nodes:
            node.config_resetstat()
        assert admitted(at_once(limiter, users[:90])) == 90
    assert [node.calls("evalsha") for node in nodes] == [30, 30, 30, 0, 0, 0]
    assert not any(node.info("errorstats") for node in nodes)


@both
def test_several_rules_share_a_slot_whatever_the_users_name(kind, nodes):
    users = ["", "{", "}", "{}", "}{", "{a}", "a}b", "a}c", "{}{a}", "\r\n", "\ud800", "}" * 500]
    name = "{" + kind.__name__ + "}"
    rules = SlidingLog(3, DAY, name=name), TokenBucket(9, DAY, name=name), FixedWindow(99, DAY)
    with opened(kind, nodes[0].url, *rules) as limiter:
        assert [admits(limiter, user) for user in users] == [3] * len(users)


@both
def test_check_looks_at_every_primary_and_passes_over_a_dead_seed(kind, nodes, nowhere, caplog):
    nodes[2].config_set("maxmemory-policy", "allkeys-lru", "maxmemory", "1gb")
    try:
        with opened(kind, [nowhere, nodes[3].url]) as limiter:
            limiter.check()
            assert limits_everywhere(limiter)
    finally:
        nodes[2].config_set("maxmemory", 0)
    [warning] = caplog.messages
    assert f":{nodes[2].port} has maxmemory-policy" in warning


@both
def test_nodes_that_announce_no_address_are_sought_at_the_seeds(kind, nodes):
    nodes[0].config_set("cluster-preferred-endpoint-type", "unknown-endpoint")
    try:
        with opened(kind, nodes[0].url) as limiter:
            assert limits_everywhere(limiter)
    finally:
        nodes[0].config_set("cluster-preferred-endpoint-type", "ip")


@both
def test_a_seed_that_holds_no_slots_is_passed_over(kind, nodes):
    """As when a node has been reset, or cut off from the others: it answers, with CLUSTERDOWN."""
    with start_node() as stray, opened(kind, [stray.url, nodes[0].url]) as limiter:
        assert limiter.hit(user_on(0)).without_redis
        assert limits_everywhere(limiter)


@contextmanager
def migrating(nodes, user):
    """The user's slot is on its way from node 0 to node 1. Gives a function that moves its keys."""
    slot, (source, target) = slot_of(user), nodes[:2]

    def move_keys():
        if keys := source.do("GETKEYSINSLOT", slot, 1000):
            source.migrate("127.0.0.1", target.port, keys, 0, 60_000)

    target.do("SETSLOT", slot, "IMPORTING", source.id)
    source.do("SETSLOT", slot, "MIGRATING", target.id)
    yield move_keys
    move_keys()
    for node in (target, source, nodes[2]):
        node.do("SETSLOT", slot, "NODE", target.id)


@both
def test_a_count_follows_its_slot_through_a_migration(kind, nodes):
    user = user_on(0)
    with opened(kind, nodes[0].url, SlidingLog(6, DAY)) as limiter:
        left = [limiter.hit(user).remaining]
        with migrating(nodes, user) as move_keys:
            left.append(limiter.hit(user).remaining)
            move_keys()
            nodes[1].script_flush()  # so that ASK is followed by NOSCRIPT
            left += [limiter.hit(user).remaining for _ in range(2)]
        assert (left, admits(limiter, user)) == ([5, 4, 3, 2], 2)


@both
def test_several_rules_with_a_key_missing_go_without_redis_until_the_slot_has_moved(kind, nodes):
    """Redis answers TRYAGAIN, and a request cannot wait for a migration to end."""
    user = user_on(0)
    with opened(kind, nodes[0].url, SlidingLog(3, DAY), TokenBucket(9, DAY)) as limiter:
        with migrating(nodes, user):
            assert limiter.hit(user).without_redis
            assert admits(limiter, user_on(2)) == 3
        assert admits(limiter, user) == 3


def test_limiting_resumes_on_the_replica_of_a_lost_primary():
    """A failover takes seconds, so every kind of limiter goes through the same one."""
    with start_cluster() as nodes, ExitStack() as stack:
        lost, replica = nodes[0], nodes[3]

        def start(url):
            return [stack.enter_context(opened(kind, url)) for kind in (Limiter, AsyncLimiter)]

        seasoned = start(lost.url) + start(nodes[1].url)
        assert all(limits_everywhere(limiter) for limiter in seasoned)
        never_redirected, spent = start(lost.url), user_on(0)
        assert [admits(limiter, spent) for limiter in never_redirected] == [3, 0]
        until(lambda: replica.info()["slave_repl_offset"] == lost.info()["master_repl_offset"])
        unused = start([lost.url, nodes[1].url])
        limiters = seasoned + never_redirected + unused

        os.kill(lost.info()["process_id"], signal.SIGKILL)
        for limiter in limiters:
            until(lambda limiter=limiter: limiter.hit(spent).without_redis)
            user = user_on(0)
            assert sum(limiter.hit(user).allowed for _ in range(5)) == 3
            assert [admits(limiter, user_on(primary)) for primary in (1, 2)] == [3, 3]

        for node in nodes[1:]:
            node.config_set("cluster-node-timeout", 1000)
        until(lambda: replica.info()["role"] == "master")
        for node in nodes[1:]:
            node.config_set("cluster-node-timeout", SETTINGS["cluster-node-timeout"])
        until(lambda: all(node.holders()[0] == [replica.port] for node in nodes[1:]))
        for limiter in limiters:
            until(lambda limiter=limiter: not limiter.hit(spent).without_redis)
            assert admits(limiter, spent) == 0  # the replica had its count
            assert limits_everywhere(limiter)
