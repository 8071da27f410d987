"""Finds the commands that a script ran. A live app's scripts are never changed, so this reads them
from Redis's MONITOR."""

import re
import threading

from ratetraps.lab.redis.resp import Command, Connection, Reply
from ratetraps.lab.redis.store import Store

_MARK = "ratetraps: the script has ended"
_FROM_A_SCRIPT = re.compile(rb"[\d.]+ \[\d+ lua\] ")
_WORD = re.compile(rb'"((?:[^"\\]|\\.)*)"')


class ScriptMonitor:
    def __init__(self, store: Store) -> None:
        self.missed_a_script = False  # fakeredis has no MONITOR
        self._store, self._lock = store, threading.Lock()
        self._connections: list[Connection] = []

    def run(self, upstream: Connection, command: Command) -> tuple[Reply, list[Command]]:
        """Scripts run one at a time here, so all that any script calls meanwhile is this one's."""
        with self._lock:
            if not self._connections:
                self._connections = [self._store.connect(), self._store.connect()]
                self.missed_a_script = self._connections[0].send("MONITOR").value != b"OK"
            reply = upstream.send(*command)
            return reply, [] if self.missed_a_script else self._read_calls()

    def _read_calls(self) -> list[Command]:
        (monitor, marker), calls = self._connections, []
        marker.send("ECHO", _MARK)
        while _MARK.encode() not in (line := monitor.read().value):
            if _FROM_A_SCRIPT.match(line):
                words = _WORD.findall(line)
                calls.append([word.decode("unicode_escape").encode("latin-1") for word in words])
        return calls

    def close(self) -> None:
        for connection in self._connections:
            connection.close()
