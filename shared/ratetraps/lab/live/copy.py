"""One running copy of an app, with a proxy of its own in front of the lab's Redis."""

import threading
from collections import deque

from ratetraps.lab.live.exchange import Exchange
from ratetraps.lab.live.monitor import ScriptMonitor
from ratetraps.lab.live.process import KEPT_LINES, Address, AppProcess
from ratetraps.lab.live.proxy import LiveProxy
from ratetraps.lab.redis.backends import free_port
from ratetraps.lab.redis.store import Store


class Copy:
    def __init__(
        self, name: str, command: str, redis_env: str, store: Store, monitor: ScriptMonitor
    ) -> None:
        self.name = name
        self.proxy = LiveProxy(store, monitor)
        # Whoever holds this has the copy alone. So all that it sends to Redis is for that request.
        self.turn = threading.Lock()
        self.output = deque[str](maxlen=KEPT_LINES)
        self.takes_port = True  # whether it listens on $PORT
        self._command, self._redis_env = command, redis_env
        self._process: AppProcess | None = None
        self._address: Address

    def start(self) -> None:
        """This also restarts it."""
        self._stop_process()
        port, url = free_port(), f"redis://127.0.0.1:{self.proxy.port}"
        variables = {"PORT": str(port), "REDIS_URL": url, self._redis_env: url}
        variables |= {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": str(self.proxy.port)}
        self._process = AppProcess(self._command, variables, self._on_output)
        self._address = self._process.wait_until_listening(port)
        self.takes_port = self._address[1] == port

    def send(self, exchange: Exchange, timeout: float) -> None:
        self.proxy.exchanges.append(exchange)
        try:
            exchange.send(self._address, timeout)
        finally:
            self.proxy.exchanges.remove(exchange)

    def close(self) -> None:
        self._stop_process()
        self.proxy.close()

    def _stop_process(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None

    def _on_output(self, line: str) -> None:
        self.output.append(line)
