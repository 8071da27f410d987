"""What this trap adds to `race`: a key that stays busy for longer than any crowd keeps it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.lab import Call
from ratetraps.lab.redis.resp import name_of
from ratetraps.promises import Rate
from ratetraps.promises.race import RACE_SEARCH
from ratetraps.promises.rate import WEEK
from ratetraps.promises.search import Ask, Event, Runner, Scenario, Traffic
from ratetraps.promises.search.crowd import MAY_CONFLICT
from ratetraps.promises.search.traffic import drain
from ratetraps.protocol import SECOND

GAP = 0.0028  # seconds from one rival to the next


@dataclass(frozen=True)
class Overtaken(Event):
    """One request. Each time that it is about to write, another server first handles a rival: a
    whole request of the same user. That goes on for so many rivals or seconds."""

    ask: Ask
    rivals: int
    seconds: float

    def run(self, runner: Runner) -> None:
        lab, rival = runner.lab, replace(self.ask, server=self.ask.server + 1)
        runner.note_settings(self.ask)
        first, other = runner.start(self.ask), runner.server(rival.server)
        assert first
        call, rivals, until = first[1].call, 0, lab.now + self.seconds
        while call.busy and rivals < self.rivals and lab.now < until:
            if call.next_step and name_of(call.next_step[0]) in MAY_CONFLICT:
                lab.wait(GAP)
                # This clock stands still while a step is held, but a deadline for retries must run.
                call.server.monotonic += round(GAP * SECOND)
                with lab.trace.folded():
                    ahead = runner.start(rival)
                    assert ahead
                    _run_until_blocked(ahead[1].call)
                if ahead[1].call.busy:  # it waits for a lock that the first request holds
                    runner.record(*first)
                    runner.record(*ahead)
                    return
                answer = "admitted" if runner.record(*ahead).admitted else "refused"
                other.sum_up(f"another of {rival.who}'s is {answer}")
                rivals += 1
                call.turns = 0  # or the lab would take its retries for an endless loop
            call.parked_until = 0  # or for polling a lock
            call.advance()
        runner.record(*first)
        if rivals > 1 and not runner.done:  # it had to try again, so see that it was counted
            drain(self.ask, 0).run(runner)


def _run_until_blocked(call: Call) -> None:
    """A pause before its first step cannot be a wait for a lock."""
    while call.awake or (call.busy and call.ready_at and not call.steps):
        call.advance()


def busy_key(traffic: Traffic) -> Iterator[Scenario]:
    """There are always tokens for all. The shortest comes first, as its timeline is clearest."""
    for rivals, seconds in [(8, math.inf), (130, 3), (1050, 3)]:
        ask = traffic.ask(Rate(rivals + 2, WEEK))
        yield Scenario([Overtaken(ask, rivals, seconds)])
    # At a fast rate, a time that was read before the first try earns its tokens a second time.
    yield Scenario([Overtaken(traffic.ask(Rate(140, 10)), 130, 3)])


SEARCHES = [replace(RACE_SEARCH, scenarios=busy_key, control=False)]
