"""Generated scenarios for `queue`, and the model that judges them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.lab import Call
from ratetraps.promises import Broken, Rate, Request, ServerDriver
from ratetraps.promises.decision import shown
from ratetraps.promises.rate import DAY, HOUR, WEEK
from ratetraps.promises.search import (
    Ask,
    Crowd,
    Event,
    Finding,
    History,
    Outcome,
    Pause,
    Requests,
    Scenario,
    Search,
    StartServer,
    Traffic,
)
from ratetraps.promises.search.events import UnrelatedKeys
from ratetraps.promises.search.history import by_quota
from ratetraps.promises.search.traffic import ODD_NAMES, burst, to_expiry

SLACK = 0.002  # seconds, for answers that count in milliseconds


@dataclass(frozen=True)
class Enqueue(Ask):
    max_wait: float = 0

    @property
    def settings(self) -> str:
        return f"{self.who} is served at {self.rate}, and waits at most {self.max_wait:g} s"

    def start(self, driver: ServerDriver) -> Request:
        arguments = self.user, *self.rate, self.max_wait
        return driver.request(self.who, "enqueue", *arguments, admits=_queued)


def _queued(call: Call) -> bool:
    if type(call.value) not in (int, float, type(None)):
        raise Broken(
            f"enqueue() must return seconds, None or null, not {shown(call.value)}", at=call.id
        )
    return call.value is not None


def enqueue(rate: Rate, gaps: float, user: str = "ana") -> Enqueue:
    return Enqueue(user, rate, max_wait=round(gaps * rate.interval, 6) or 0)


def scenarios(traffic: Traffic) -> Iterator[Scenario]:
    rates = [Rate(10, 60), Rate(7, 13), Rate(1, 1), Rate(30, 1), Rate(3, WEEK), Rate(5000, DAY)]
    for rate in rates:
        for gaps in (0, 0.4, 3.5):
            ask = enqueue(rate, gaps)
            events: list[Event] = [burst(ask, 6)]
            for _ in range(8):
                pauses: list[Event] = [
                    Pause(part * rate.interval) for part in (0.3, 0.9, 1.1, 2.6, 9)
                ]
                events.append(traffic.random.choice([*pauses, to_expiry(rate, before=False)]))
                events.append(Requests(ask, traffic.random.randint(1, 4), servers=2))
            yield Scenario(events)

    # Long queues: of many periods, and at a rate where rounding each gap would add up.
    for ask, requests in [(enqueue(Rate(1, 2), 40.5), 44), (enqueue(Rate(300, 1), 150.5), 170)]:
        pauses = [Pause(0.4 * ask.max_wait), to_expiry(ask.rate, before=False)]
        yield Scenario([Requests(ask, requests), *(e for p in pauses for e in [p, Requests(ask)])])
    # Polling, users with odd names or other settings, and a crowded Redis.
    short = enqueue(Rate(4, 60), 1.5)
    yield Scenario([Requests(short, 60, 1)])
    yield Scenario([burst(replace(short, user=name), 2) for pair in ODD_NAMES for name in pair])
    yield Scenario([burst(short, 2), burst(enqueue(Rate(9, 2), 2.5, "ben"), 4), burst(short, 2)])
    yield Scenario([UnrelatedKeys(), burst(short, 4)])
    # With one server, any clock will do. But its own and Redis's must not be mixed.
    for skew in (20, -20):
        yield Scenario([StartServer(0, skew), burst(short, 4)])
    # A bound on the number waiting, beside the one on their wait.
    yield Scenario([Requests(enqueue(Rate(6000, 60), 2100.5), 2110)], extra=True)

    ask = enqueue(Rate(1, HOUR), 9.5)
    crowd = [replace(ask, server=number % 3) for number in range(24)]
    yield Scenario([*(StartServer(n, forked=True) for n in range(3)), Crowd(crowd)])
    roomy = [replace(enqueue(ask.rate, 49.5), server=min(number, 1)) for number in range(40)]
    yield Scenario([Crowd(roomy, "one loses every conflict"), Requests(roomy[0])])
    users = [replace(ask, user=f"user{number}") for number in range(3)]
    yield Scenario([Crowd(users * 4), *map(Requests, users)])


def turns_are_evenly_spaced(history: History) -> Iterator[Finding]:
    for quota, outcomes in by_quota(history.outcomes).items():
        # A crowd is queued in the order of its turns, and refused once the queue is full.
        outcomes.sort(key=lambda o: (o.started, o.refused, o.ended + (o.value or 0)))
        gap, free_at, slack = quota.rate.interval, float("-inf"), SLACK
        for outcome in outcomes:
            if outcome.ended > free_at + SLACK:
                slack = SLACK  # the queue was empty
            # The turn was worked out at some moment while the request ran.
            slack = max(slack, SLACK + 2 * (outcome.ended - outcome.started))
            if problem := _problem(outcome, free_at - outcome.ended, gap, slack):
                yield Finding(f"at {quota.rate}, {problem}", outcome)
                break
            if outcome.admitted:
                # Go by the exact gap, so that small errors add up until they show.
                free_at = max(free_at, outcome.ended) + gap


def _problem(outcome: Outcome, turn_in: float, gap: float, slack: float) -> str | None:
    assert isinstance(outcome.ask, Enqueue)
    wait, max_wait, due = outcome.value, outcome.ask.max_wait, max(0, turn_in)
    if outcome.refused:
        # A bound on the number waiting allows only whole gaps.
        if turn_in < max_wait // gap * gap - slack:
            return f"a request is refused that would wait {due:.4g} s of {max_wait:g} allowed"
    elif wait > max_wait + SLACK:
        return f"a request is queued for {wait:.4g} s, and clients give up at {max_wait:g}"
    elif not abs(wait - due) <= slack + 0.001 * due:
        return f"a request is told {wait:.4g} s, where its turn is in {due:.4g} s"
    return None


SEARCHES = [Search(scenarios, [turns_are_evenly_spaced], if_unanswered="broken")]
