"""A server that runs the user's file, and one call of a function in it."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from ratetraps import lab
from ratetraps.subject.driver import lose_reply
from ratetraps.testing import values


class RemoteError(Exception):
    """What a JavaScript function threw, or a Python exception that could not leave its server."""


class ServerDied(Exception):
    """The call has no result, because the test killed its server first."""


class Call:
    """Reading its `result` or its `error` lets its server finish all that it is doing."""

    def __init__(self, server: lab.Server, inner: lab.Call) -> None:
        self.server, self.inner = server, inner
        self.was_read = False

    def __repr__(self) -> str:
        return f"<call in server {self.server.name}>"

    @property
    def result(self) -> Any:
        __tracebackhide__ = True
        if error := self.error:
            raise error
        return values.decoded(self.server.program, self.inner.value["returned"])

    @cached_property
    def error(self) -> BaseException | None:
        """What `result` would raise."""
        self.server.finish()
        self.was_read, call = True, self.inner
        if call.ended is None:
            return ServerDied(f"server {self.server.name} died before this call returned")
        if not self.has_raised:
            return None
        text = call.error or call.value["text"]
        with suppress(Exception):  # not every exception can be built again from its pickle
            error: BaseException = values.decoded(self.server.program, call.value["raised"])
            error.add_note(f"in server {self.server.name}: {text}")
            return error
        return RemoteError(text)

    @property
    def has_raised(self) -> bool:
        return bool(self.inner.error) or "raised" in (self.inner.value or ())

    def lose_reply(self, *, times_out: bool = False) -> None:
        """Redis runs its next command, but the reply never arrives. The connection drops at once
        or, with `times_out`, when the client has given up."""
        while self.inner.busy and not self.inner.next_step:
            self.inner.advance()
        if self.inner.busy:
            lose_reply(self.server, self.inner, times_out=times_out)


class Server:
    """A process of its own, like one worker of an API."""

    def __init__(self, owner: lab.Lab, inner: lab.Server, calls: list[Call]) -> None:
        self._lab, self._inner, self._calls = owner, inner, calls

    def __repr__(self) -> str:
        return f"<server {self._inner.name}>"

    def start(self, function: str, /, *args: Any, **kwargs: Any) -> Call:
        """Begin `function(redis, *args, **kwargs)`, and hold it before its first command."""
        __tracebackhide__ = True
        server = self._inner
        if server not in self._lab.servers:
            raise RuntimeError("this server is from an earlier pass of the loop")
        if not server.alive:
            raise ServerDied(f"server {server.name} has died. Start another one")
        if function not in server.functions:
            raise AttributeError(f"{server.program.path.name} has no function {function!r}")

        def outcome(call: lab.Call) -> str:
            verb = "returns" if "returned" in (call.value or ()) else "raises"
            return f"{function} {verb} {call.error or call.value['text']}"

        arguments = values.encoded(server.program, args, kwargs)
        self._calls.append(
            Call(server, server.start(function, arguments, outcome=outcome, exact=True))
        )
        return self._calls[-1]

    def call(self, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """Run a function to its end, and give its result."""
        __tracebackhide__ = True
        return self.start(function, *args, **kwargs).result

    def kill(self) -> None:
        """As by kill -9: no `finally` runs."""
        if self._inner.alive:
            self._inner.kill()
