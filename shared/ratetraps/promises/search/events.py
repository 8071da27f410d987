"""The events that scenarios are made of, but for crowds, which are in crowd.py."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ratetraps.lab import Fault
from ratetraps.lab.lab import offset_words
from ratetraps.promises.broken import count
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.rate import since_edge
from ratetraps.promises.search.runner import Runner
from ratetraps.promises.search.scenario import NEW_USER, Ask, Event

# Traffic


@dataclass(frozen=True)
class Requests(Event):
    """Requests one after another, each `gap` seconds after the last."""

    ask: Ask
    count: int = 1
    gap: float = 0
    until_refused: bool = False
    servers: int = 1  # they go to this many in turn
    quota_left: float = 1  # about what part of it, for an estimate of the cost

    @property
    def cost(self) -> int:
        until_refused = round(self.quota_left * self.ask.rate.limit) + 1
        return min(self.count, until_refused) if self.until_refused else self.count

    def run(self, runner: Runner) -> None:
        asks = [replace(self.ask, server=self.ask.server + n) for n in range(self.servers)]
        [first, *_] = [runner.server(ask.server) for ask in asks]
        runner.note_settings(self.ask)
        began, answers = runner.lab.now, []
        with runner.lab.trace.folded():
            for number in range(self.count):
                runner.lab.wait_until(began + (number + 1) * self.gap)
                if not (started := runner.start(asks[number % self.servers])):
                    break
                answers.append(runner.record(*started).admitted)
                if runner.done or (self.until_refused and not answers[-1]):
                    break
        if answers and not runner.done:
            first.sum_up(self.summary(answers))

    def summary(self, answers: list[bool]) -> str:
        if not self.ask.decides:
            return f"{count(len(answers), 'request')} {'ends' if len(answers) == 1 else 'end'}"
        text = f"{self.ask.who} makes {count(len(answers), 'request')}"
        if self.ask.user == NEW_USER:
            text = f"{count(len(answers), 'request')}, each from a new user"
        if len(answers) > 1 and self.gap >= 0.001:
            text += f", {self.gap:.4g} s apart"
        if len(answers) > 1 and self.servers > 1:
            text += f", to {self.servers} servers in turn"
        return f"{text}: {sum(answers)} admitted"

    def simpler(self) -> Iterator[Event]:
        if self.gap >= 0.001:
            yield Pause(self.count * self.gap)
        for fewer in dict.fromkeys([1, self.count // 2, self.count * 7 // 8]):
            if 0 < fewer < self.count:
                yield replace(self, count=fewer)
        if self.servers > 1:
            yield replace(self, servers=self.servers // 2)

    def control(self) -> Sequence[Event]:
        return [replace(self, ask=self.ask.control(), servers=1)]


# Time


@dataclass(frozen=True)
class Pause(Event):
    seconds: float

    def run(self, runner: Runner) -> None:
        runner.lab.wait(self.seconds)


@dataclass(frozen=True)
class PauseUntilEdge(Event):
    """Wait until `offset` seconds after the clock next reads a multiple of `period`."""

    period: int
    offset: float

    def run(self, runner: Runner) -> None:
        runner.lab.wait(self.period - since_edge(runner.lab.now - self.offset, self.period))


@dataclass(frozen=True)
class PauseUntilExpiry(Event):
    """Wait until `offset` seconds after a key next expires. If none does within `most` seconds,
    wait for `otherwise` instead."""

    offset: float
    most: float
    otherwise: float

    def run(self, runner: Runner) -> None:
        lab = runner.lab
        times = [lab.expiry(key) + self.offset for key in lab.stored()]
        soon = [time for time in times if lab.now < time <= lab.now + self.most]
        lab.wait_until(min(soon, default=lab.now + self.otherwise))


@dataclass(frozen=True)
class Look(Event):
    """Write down the keys in Redis."""

    def run(self, runner: Runner) -> None:
        runner.history.looks.append(runner.lab.stored())


# Circumstances, which the control leaves out


@dataclass(frozen=True)
class Circumstance(Event):
    def control(self) -> Sequence[Event]:
        return []


@dataclass(frozen=True)
class StartServer(Circumstance):
    number: int
    skew: float = 0
    forked: bool = False
    password: str = ""

    @property
    def circumstance(self) -> str:
        if self.forked:
            return "the servers are forked after importing the file"
        return f"one server's clock is {offset_words(self.skew)}" if self.skew else ""

    def run(self, runner: Runner) -> None:
        runner.start_server(self.number, self.skew, forked=self.forked, password=self.password)


@dataclass(frozen=True)
class ClockStep(Circumstance):
    server: int
    seconds: float

    @property
    def circumstance(self) -> str:
        return "a server's clock steps"

    def run(self, runner: Runner) -> None:
        runner.lab.step_clock(runner.server(self.server).server, self.seconds)


@dataclass(frozen=True)
class SetFault(Circumstance):
    """None ends the fault. Of error replies, only one step in `every` gets one."""

    fault: Fault | None
    every: int = 1

    def run(self, runner: Runner) -> None:
        runner.set_fault(self.fault, self.every)


@dataclass(frozen=True)
class ForgetScripts(Circumstance):
    def run(self, runner: Runner) -> None:
        runner.lab.forget_scripts()


@dataclass(frozen=True)
class UnrelatedKeys(Circumstance):
    @property
    def circumstance(self) -> str:
        return "Redis holds many other keys"

    def run(self, runner: Runner) -> None:
        runner.lab.add_unrelated_keys()


@dataclass(frozen=True)
class Flapping(Event):
    """Requests `gap` seconds apart, with Redis failing for one in `every` of them."""

    ask: Ask
    fault: Fault
    count: int
    gap: float
    every: int = 2

    @property
    def cost(self) -> int:
        return self.count

    def run(self, runner: Runner) -> None:
        driver = runner.server(self.ask.server)
        runner.lab.trace.note(f"Redis {self.fault.value} for 1 request in {self.every}")
        with runner.lab.trace.folded():
            for number in range(self.count):
                runner.set_fault(None if number % self.every else self.fault)
                Requests(self.ask, gap=self.gap).run(runner)
                if runner.done:
                    return
            runner.set_fault(None)
        driver.sum_up(f"{count(self.count, 'request')}, {self.gap:g} s apart")

    def simpler(self) -> Iterator[Event]:
        if self.count > 1:
            yield replace(self, count=self.count // 2)

    def control(self) -> Sequence[Event]:
        return [Requests(self.ask.control(), self.count, self.gap)]


# Accidents in the middle of a request


@dataclass(frozen=True)
class Interrupted(Event):
    """A request that takes `turns` turns, or as many as it has, and then meets an accident."""

    ask: Ask
    turns: int

    @property
    def cost(self) -> int:
        return 1

    def run(self, runner: Runner) -> None:
        driver = runner.server(self.ask.server)
        runner.note_settings(self.ask)
        if started := runner.start(self.ask):
            driver.advance(self.turns)
            self.interrupt(runner, driver, started[1])
            runner.record(*started)

    def interrupt(self, runner: Runner, driver: ServerDriver, request: Request) -> None:
        raise NotImplementedError

    def simpler(self) -> Iterator[Event]:
        yield Requests(self.ask)

    def control(self) -> Sequence[Event]:
        return [Requests(self.ask.control())]


@dataclass(frozen=True)
class Crash(Interrupted):
    def interrupt(self, runner: Runner, driver: ServerDriver, request: Request) -> None:
        driver.server.kill()
        runner.history.crashes[self.ask.server] = runner.lab.now


@dataclass(frozen=True)
class FaultBegins(Interrupted):
    fault: Fault = Fault.GONE

    def interrupt(self, runner: Runner, driver: ServerDriver, request: Request) -> None:
        runner.set_fault(self.fault)


@dataclass(frozen=True)
class Delayed(Interrupted):
    """Its next step is slow to reach Redis, and a request on another server overtakes it."""

    seconds: float
    other: Ask

    @property
    def circumstance(self) -> str:
        return "a delayed command may carry an old time"

    def interrupt(self, runner: Runner, driver: ServerDriver, request: Request) -> None:
        delay = f"{driver.server.name}'s next command is delayed by {self.seconds:g} s"
        runner.lab.trace.note(delay)
        runner.lab.wait(self.seconds)
        if overtaking := runner.start(self.other):
            runner.record(*overtaking)

    def control(self) -> Sequence[Event]:
        return [Pause(self.seconds), Requests(self.other.control()), Requests(self.ask.control())]


@dataclass(frozen=True)
class ScriptsLost(Interrupted):
    def interrupt(self, runner: Runner, driver: ServerDriver, request: Request) -> None:
        # A client reloads a script once. Two restarts within one request are too much to ask.
        if not any("NOSCRIPT" in str(step.reply) for step in request.call.steps):
            runner.lab.forget_scripts()


@dataclass(frozen=True)
class ReplyLost(Interrupted):
    times_out: bool = False
    losses: int = 1  # a second one hits whatever the client sends next, such as its resend

    def interrupt(self, runner: Runner, driver: ServerDriver, request: Request) -> None:
        for _ in range(self.losses):
            while request.call.busy and not request.call.next_step:
                driver.advance()
            driver.lose_reply(times_out=self.times_out)
