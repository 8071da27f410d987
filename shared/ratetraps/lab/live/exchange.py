"""One HTTP request to a live app, and what the app did in Redis meanwhile."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException

from ratetraps.lab.live.process import Address
from ratetraps.lab.redis.proxy import Step
from ratetraps.lab.trace import Kind
from ratetraps.protocol import HttpRequest, HttpResponse

# It runs while the proxy holds a step, and gets the number of steps that came before. If it returns
# True, Redis runs the step but the reply is lost.
BeforeStep = Callable[[int], bool | None]


@dataclass(eq=False)
class Exchange:
    request: HttpRequest
    log: Callable[[Kind, str], None]  # adds a row to the timeline
    is_wanted: Callable[[Step], bool]  # the other steps pass without a record
    before_step: BeforeStep = lambda _: None
    steps: list[Step] = field(default_factory=list)
    slowest_reply: float = 0  # the most seconds that a step spent in the proxy and in Redis
    started: float = 0  # as a Unix time
    ended: float = 0
    response: HttpResponse | None = None
    timed_out: bool = False
    error: str = ""  # why there is no response

    def send(self, to: Address, timeout: float) -> None:
        """Each request has a connection of its own, from the request's address."""
        request = self.request
        source = (request["address"], 0) if to[0] == "127.0.0.1" else None
        connection = HTTPConnection(*to, timeout=timeout, source_address=source)
        headers = {name: text.encode("latin-1") for name, text in request["headers"].items()}
        self.started = time.time()
        try:
            body = request["body"].encode("latin-1") or None
            connection.request(request["method"], request["target"], body, headers)
            with connection.getresponse() as answer:
                while answer.read1() and time.time() < self.started + timeout:
                    pass
            received = {name.lower(): value for name, value in answer.getheaders()}
            self.response = {"status": answer.status, "headers": received}
        except TimeoutError:
            self.timed_out, self.error = True, f"the app does not answer within {timeout:.2g} s"
        except ConnectionRefusedError:
            self.error = "the app has stopped"
        except (OSError, HTTPException) as error:
            self.error = f"the app gives no HTTP response ({type(error).__name__})"
        finally:
            self.ended = time.time()
            connection.close()
