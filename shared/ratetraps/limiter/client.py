"""Sends each command to the Redis that holds its key.

A command is sent again only after a reply which says that it did not run: NOSCRIPT, MOVED or ASK.
After a timeout or a broken connection nobody knows, so it is not. redis-py's RedisCluster is not
used, because it connects, sleeps and reloads its slot map inside a request.
"""

import asyncio
import random
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from redis import AuthenticationError, RedisError, ResponseError
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import AskError, ClusterDownError, MovedError, NoScriptError

from .endpoint import Endpoint
from .logs import ThrottledLog
from .node import Node
from .pipeline import Call, OnReply, Pipeline
from .scripts import pack, with_source

_MAX_RESENDS = 4
_MAP_INTERVAL = 0.5  # seconds, or a thousand redirected calls would fetch a thousand slot maps
_ASKING = pack(b"ASKING")


class Client:
    def __init__(self, seeds: Sequence[Endpoint], name: str) -> None:
        self._name = name
        self._nodes: dict[str, Node] = {}
        self._pipelines: dict[Node, Pipeline] = {}
        self._first, *_ = [self._node(seed) for seed in seeds]
        self._owners: list[Node] = []  # by hash slot, once Redis has turned out to be a cluster
        self._mode_known = False
        self._next_map = float("-inf")
        # Two logs, so that one user's bad key cannot hide an outage.
        self._errors, self._outages = ThrottledLog(), ThrottledLog()

    def run(self, key: bytes, command: bytes) -> Any:
        """The reply, or in its place an exception, which has been logged."""
        node = self._owners[key_slot(key)] if self._owners else self._first
        if node.lock.locked() or self._pipelines[node].busy:
            future: Future[Any] = Future()
            self._pipelines[node].add(Call(command, future.set_result))
            reply = future.result()
        else:
            [reply] = node.send(command, 1)
            if isinstance(reply, Exception) or not self._mode_known:
                [reply] = self._follow_up(node, [command], [reply])
        if isinstance(reply, Exception):
            self._warn(node, reply)
        return reply

    def run_async(
        self, key: bytes, command: bytes, in_any_case: OnReply | None = None
    ) -> asyncio.Future[Any]:
        """The command is sent even if its future is cancelled. `in_any_case` gets the reply in
        another thread, even if the loop has closed by then."""
        node = self._owners[key_slot(key)] if self._owners else self._first
        loop = asyncio.get_running_loop()
        future = loop.create_future()

        def on_reply(reply: Any) -> None:
            if isinstance(reply, Exception):
                self._warn(node, reply)
            if not future.cancelled():
                future.set_result(reply)

        self._pipelines[node].add(Call(command, in_any_case, loop, on_reply))
        return future

    def connect(self) -> set[Node]:
        """Connect to every primary, however long that takes, or raise."""
        for node in (known := list(self._nodes.values())):
            try:
                node.connect()
                break
            except RedisError:
                if node is known[-1]:
                    raise
        [pong] = node.send(pack(b"PING"), 1)
        if isinstance(pong, AuthenticationError):  # a missing password shows only now
            raise pong
        self._learn_mode(node)
        primaries = set(self._owners) or {node}
        for other in primaries - {node}:
            other.connect()
        return primaries

    def close(self) -> None:
        for pipeline in list(self._pipelines.values()):
            pipeline.thread.shutdown()  # waits for the calls that have begun
        for node in list(self._nodes.values()):
            node.close()

    def _run_all(
        self, node: Node, commands: Sequence[bytes], asking: bool = False, resends: int = 0
    ) -> list[Any]:
        if asking:
            replies = node.send(_ASKING + _ASKING.join(commands), 2 * len(commands))[1::2]
        else:
            replies = node.send(b"".join(commands), len(commands))
        return self._follow_up(node, commands, replies, asking, resends)

    def _follow_up(
        self,
        node: Node,
        commands: Sequence[bytes],
        replies: list[Any],
        asking: bool = False,
        resends: int = 0,
    ) -> list[Any]:
        """Send again what did not run, and learn about the cluster from the replies."""
        again: dict[tuple[Node, bool], dict[int, bytes]] = {}  # what did not run, by where it goes
        for index, reply in enumerate(replies):
            if not isinstance(reply, Exception):
                if not self._mode_known:
                    self._learn_mode(node)
            elif resends < _MAX_RESENDS and isinstance(reply, NoScriptError):
                again.setdefault((node, asking), {})[index] = with_source(commands[index])
            elif resends < _MAX_RESENDS and isinstance(reply, AskError):  # or MOVED, its subclass
                if moved := isinstance(reply, MovedError):
                    self._fetch_slot_map(node)
                target = self._node(node.endpoint.at(reply.host, reply.port))
                again.setdefault((target, not moved), {})[index] = commands[index]
            elif _is_outage(reply) and len(self._nodes) > 1:  # its replica may have taken over
                others = [other for other in list(self._nodes.values()) if other is not node]
                well = [other for other in others if other.failing_since is None]
                self._fetch_slot_map(random.choice(well or others))
        for (node, asking), batch in again.items():
            new_replies = self._run_all(node, list(batch.values()), asking, resends + 1)
            for index, reply in zip(batch, new_replies, strict=True):
                replies[index] = reply
        return replies

    def _warn(self, node: Node, error: Exception) -> None:
        log = self._outages if _is_outage(error) else self._errors
        log.warn(f"{self._name} is deciding without Redis at {node.endpoint.address}", error)

    def _learn_mode(self, node: Node) -> None:
        """Fetch the slot map now: if this node dies, we cannot ask it for its replica."""
        self._mode_known = True
        [hello] = node.send(pack(b"HELLO", 2), 1)
        if isinstance(hello, list) and b"cluster" in hello:
            self._fetch_slot_map(node)

    def _fetch_slot_map(self, source: Node) -> None:
        if (now := time.monotonic()) < self._next_map:
            return
        self._next_map = now + _MAP_INTERVAL
        [ranges] = source.send(pack(b"CLUSTER", b"SLOTS"), 1)
        if ranges and isinstance(ranges, list):
            owners = [source] * REDIS_CLUSTER_HASH_SLOTS
            for first, last, *holders in ranges:
                addresses = [((host or b"").decode(), port) for host, port, *_ in holders]
                primary, *_ = [self._node(source.endpoint.at(*address)) for address in addresses]
                owners[first : last + 1] = [primary] * (last + 1 - first)
            self._owners = owners

    def _node(self, endpoint: Endpoint) -> Node:
        if endpoint.address not in self._nodes:
            node = Node(endpoint)
            self._pipelines[node] = Pipeline(partial(self._run_all, node))
            self._nodes.setdefault(endpoint.address, node)
        return self._nodes[endpoint.address]


def _is_outage(error: Exception) -> bool:
    return isinstance(error, ClusterDownError) or not isinstance(error, ResponseError)
