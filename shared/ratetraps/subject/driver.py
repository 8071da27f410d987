"""Drives one API server from outside: makes a request for a user, and reads the decision."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ratetraps.lab import Call, CannotJudge, Lab, Server
from ratetraps.lab.servers.server import soonest
from ratetraps.subject.broken import Broken, Raised, count
from ratetraps.subject.decision import Decision, shown
from ratetraps.subject.lua_errors import explain
from ratetraps.subject.rate import Rate

Admits = Callable[[Call], bool]

# Seconds between the requests of a burst, as over a real network. With none at all, a sound limiter
# that stores its times to 14 digits could come out one request short.
LATENCY = 0.0001


def is_admitted(call: Call) -> bool:
    return Decision.of(call).admitted


def user_words(user: str) -> str:
    """A user's name for a message, in quotes unless it is a plain word."""
    name = user if len(user) < 30 else f"{user[:10]}...{user[-10:]}"
    return name if name.isidentifier() else f'"{name}"'


def lose_reply(server: Server, call: Call, *, times_out: bool) -> None:
    call.advance(lose_reply=True)
    server.clock.trace.accident("Redis ran that command, but its reply is lost")
    if times_out and any(each.ready_at for each in server.calls):
        server.advance()
    server.drop_silent_connections()


@dataclass(frozen=True)
class PendingRequest:
    """Reading any of its properties lets the server finish all that it is doing."""

    server: Server
    call: Call
    admits: Admits

    @property
    def admitted(self) -> bool:
        self.finish()
        return self.admits(self.call)

    @property
    def value(self) -> Any:
        self.finish()
        return self.call.value

    @property
    def error(self) -> str | None:
        self.server.finish()
        return self.call.error

    def finish(self) -> None:
        """An exception breaks the promise. So does failing open on the limiter's own mistake, since
        it has then decided nothing."""
        error, steps = self.error, self.call.steps
        mistake = explain(steps[-1], self.server.program) if steps else None
        if error:
            raise (Broken if mistake else Raised)(mistake or error, at=self.call.id)
        if mistake and self.admits(self.call):
            raise Broken(
                f"Redis works, but the limiter got an error and failed open. {mistake}",
                at=self.call.id,
            )


@dataclass(frozen=True)
class ServerDriver:
    """One API server, which asks the limiter about each request."""

    lab: Lab
    server: Server
    rate: Rate
    requests: list[PendingRequest] = field(default_factory=list)  # of its latest burst or drain

    def start(self, user: str, rate: Rate | None = None) -> PendingRequest:
        """Begin a request, and hold it at its first command."""
        return self.request(user_words(user), "allow", user, *(rate or self.rate))

    def request(
        self, who: str, function: str, *args: Any, admits: Admits = is_admitted
    ) -> PendingRequest:
        """The same for any function that admits or refuses. It gets the arguments it can take."""

        def outcome(call: Call) -> str:
            if call.error:
                return f"{who} gets an error: {function}() raised"
            try:
                admitted = admits(call)
            except (Broken, CannotJudge):  # reported when the result is read
                return f"{who} gets {shown(call.value)}"
            self.lab.trace.answer(who, admitted)
            answer = f"{who} is {'admitted' if admitted else 'refused'}"
            plain = call.value in (None, 0, 1) and (admits is is_admitted or call.value is None)
            return answer if plain else f"{answer}, with the result {shown(call.value)}"

        args = args[: self.server.functions[function] - 1]
        return PendingRequest(
            self.server, self.server.start(function, *args, outcome=outcome), admits
        )

    def notify(self, news: str, function: str, *args: Any) -> PendingRequest:
        """Begin a call that decides nothing, such as a release."""
        call = self.server.start(function, *args, outcome=lambda _: news)
        return PendingRequest(self.server, call, lambda _: True)

    def tell(self, news: str, function: str, *args: Any) -> None:
        self.notify(news, function, *args).finish()

    def ask(self, user: str, after: float = 0) -> bool:
        self.lab.wait(after)
        self.requests.append(request := self.start(user))
        return request.admitted

    def spend(self, user: str, requests: int) -> int:
        """Set-up: make requests that the timeline sums up in a row. Gives how many got in."""
        self.requests.clear()
        with self.lab.trace.folded():
            admitted = sum(self.ask(user) for _ in range(requests))
        if requests:
            self.sum_up(f"{user} makes {count(requests, 'request')}: {admitted} admitted")
        return admitted

    def burst(self, user: str, requests: int, shown: int = 1, gap: float = 0) -> int:
        """Make requests back to back, showing the first in full. Gives how many got in."""
        self.requests.clear()
        folded = requests - shown if requests > shown + 1 else 0
        admitted = sum(self.ask(user, gap) for _ in range(requests - folded))
        with self.lab.trace.folded():
            admitted += sum(self.ask(user, gap) for _ in range(folded))
        if folded:
            self.sum_up(f"{user} makes {requests} requests: {admitted} admitted", is_total=True)
        return admitted

    def drain(self, user: str) -> int:
        """Ask until refused, showing the first in full. Gives how many got in."""
        self.requests.clear()
        if not self.ask(user):
            return 0
        admitted, most = 1, 2 * self.rate.limit + 2
        with self.lab.trace.folded():
            while admitted < most and self.ask(user):
                admitted += 1
        self.sum_up(
            f"{user} makes {len(self.requests)} requests: {admitted} admitted", is_total=True
        )
        return admitted

    def advance(self, turns: int = 1) -> None:
        """Let the current request take so many turns, if it has that many left."""
        for _ in range(turns):
            if self.server.busy:
                self.server.advance()

    def lose_reply(self, *, times_out: bool = False) -> None:
        """Redis takes the next step, but the server never hears. The connection drops at once or,
        with `times_out`, when the server's timer has run out."""
        if self.server.busy:
            lose_reply(self.server, soonest(self.server.calls), times_out=times_out)

    def sum_up(self, text: str, *, is_total: bool = False) -> None:
        self.lab.trace.sum_up(self.server.name, text, is_total=is_total)
