"""What may go wrong. An accident comes between two requests or, with `During`, inside one.

A control run leaves every accident out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ratetraps.lab import DoesNotLoad, Fault
from ratetraps.lab.lab import offset_words
from ratetraps.lab.trace import duration
from ratetraps.search.events import Send
from ratetraps.search.history import Death, Outage
from ratetraps.search.request import Request
from ratetraps.search.runner import Runner, Started
from ratetraps.search.scenario import Event, on_one_healthy_server, run_all

EVERY_STEP = None
LAST_STEP = 99  # more turns than a plain request takes, so it has been answered


@dataclass(frozen=True)
class During(Event):
    """A request takes `step` turns, or as many as it has. A turn is one step, or the end of one
    sleep. Then the events happen, and then the request goes on. With EVERY_STEP, the scenario runs
    once for each turn."""

    request: Request
    step: int | None
    events: Sequence[Event]

    @property
    def request_count(self) -> int:
        return 1 + sum(event.request_count for event in self.events)

    @property
    def circumstance(self) -> str:
        return " ".join(filter(None, (event.circumstance for event in self.events)))

    def run(self, runner: Runner) -> None:
        runner.prepare(self.request)
        runner.old_keys = {key.name for key in runner.subject.stored()}
        if started := self.begin(runner):
            runner.interrupted = started
            run_all([TakeSteps(self.step), *self.events], runner)
            runner.interrupted = None
            runner.record(started)

    def begin(self, runner: Runner) -> Started | None:
        return runner.start(self.request)

    def simpler(self) -> Iterator[Event]:
        yield Send(self.request)

    def as_plain_traffic(self) -> Sequence[Event]:
        return on_one_healthy_server([*self.events, Send(self.request)])


@dataclass(frozen=True)
class DuringExtraSteps(During):
    """Up to `most` requests, until one takes more steps than the first. There a limiter does work
    that it keeps for heavy users. `step` counts from the first of the extra steps."""

    most: int = 120

    @property
    def request_count(self) -> int:
        return self.most

    def begin(self, runner: Runner) -> Started | None:
        usual = 0
        for made in range(self.most):
            with runner.lab.trace.folded():
                started = runner.start(self.request)
                assert started
                started.driver.advance(usual)
                if made and started.call.busy:
                    break
                runner.record(started)
            usual = usual or started.call.turns
        else:
            return None
        return started

    def as_plain_traffic(self) -> Sequence[Event]:
        return on_one_healthy_server([*self.events, Send(self.request, self.most)])


@dataclass(frozen=True)
class Accident(Event):
    def as_plain_traffic(self) -> Sequence[Event]:
        return []


# At any time


@dataclass(frozen=True)
class StartServer(Accident):
    number: int
    skew: float = 0
    forked: bool = False
    password: str = ""

    @property
    def circumstance(self) -> str:
        if self.forked:
            return "The servers were forked from one process, after it had imported your file."
        return f"One server's clock was {offset_words(self.skew)}." if self.skew else ""

    def run(self, runner: Runner) -> None:
        try:
            runner.servers[self.number] = runner.subject.server(
                skew=self.skew, forked=self.forked, password=self.password
            )
        except DoesNotLoad:
            if runner.fault or not self.password:
                raise
            runner.server(self.number)  # the file reads its URL by hand, and expects no password


@dataclass(frozen=True)
class ClockStep(Accident):
    server: int
    seconds: float
    circumstance = "A server's clock jumped."

    def run(self, runner: Runner) -> None:
        runner.lab.step_clock(runner.server(self.server).server, self.seconds)


@dataclass(frozen=True)
class SetFault(Accident):
    """None ends the fault. Of error replies, only one step in `every` gets one."""

    fault: Fault | None
    every: int = 1

    def run(self, runner: Runner) -> None:
        runner.set_fault(self.fault, self.every)


@dataclass(frozen=True)
class Failover(Accident):
    """To the rules, it is an outage that ends at once: a new connection would work."""

    def run(self, runner: Runner) -> None:
        runner.lab.fail_over()
        runner.history.outages.append(Outage(Fault.READONLY, runner.lab.now, runner.lab.now))


@dataclass(frozen=True)
class ForgetScripts(Accident):
    def run(self, runner: Runner) -> None:
        # A client reloads a script once. Two restarts within one request are too much to ask.
        steps = runner.interrupted.call.steps if runner.interrupted else []
        if not any("NOSCRIPT" in str(step.reply) for step in steps):
            runner.lab.forget_scripts()


@dataclass(frozen=True)
class UnrelatedKeys(Accident):
    circumstance = "Redis also held many keys of other applications."

    def run(self, runner: Runner) -> None:
        runner.lab.add_unrelated_keys()


# Only inside `During`, where they hit its request


def _interrupted(runner: Runner) -> Started:
    assert runner.interrupted, "this accident belongs inside a During"
    return runner.interrupted


@dataclass(frozen=True)
class TakeSteps(Accident):
    """The request takes so many more steps."""

    steps: int | None

    def run(self, runner: Runner) -> None:
        runner.advance(_interrupted(runner), self.steps)


@dataclass(frozen=True)
class Kill(Accident):
    def run(self, runner: Runner) -> None:
        request, _, driver, _ = _interrupted(runner)
        driver.server.kill()
        runner.history.deaths.append(Death(request, runner.lab.now))
        runner.accepted = [other for other in runner.accepted if other.server != request.server]


@dataclass(frozen=True)
class KeyExpires(Accident):
    """The scenario runs once for each key that has a TTL and is older than the request. So a lock
    does not expire while it is held. The keys that the first RecordKeys saw are spared too."""

    def run(self, runner: Runner) -> None:
        spared = {key.name for snapshot in runner.history.snapshots[:1] for key in snapshot}
        names = runner.old_keys - spared
        keys = [key for key in runner.subject.stored() if key.deadline and key.name in names]
        if keys[(index := runner.choose(0)) + 1 :]:
            runner.offer(index + 1)
        for key in keys[index : index + 1]:
            runner.lab.expire(key)
            runner.history.lost_a_key.append(_interrupted(runner).call.id)


@dataclass(frozen=True)
class LoseReply(Accident):
    """Redis runs the next step. The connection then drops, or is silent until it times out."""

    times_out: bool = False

    def run(self, runner: Runner) -> None:
        started = _interrupted(runner)
        while started.call.busy and not started.call.next_step:
            started.driver.advance()
        started.driver.lose_reply(times_out=self.times_out)


@dataclass(frozen=True)
class Delay(Accident):
    """The next step is slow to reach Redis."""

    seconds: float
    circumstance = "A command was delayed, so the time in it was old when it ran."

    def run(self, runner: Runner) -> None:
        name = _interrupted(runner).driver.server.name
        runner.lab.trace.accident(f"{name}'s next command is delayed by {duration(self.seconds)}")
        runner.lab.wait(self.seconds)
