"""`restart`: a script that Redis has forgotten is sent again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ratetraps.lab import Fault
from ratetraps.promises import rules
from ratetraps.promises.outage import RESUME_SECONDS
from ratetraps.search.accidents import EVERY_STEP, During, ForgetScripts, SetFault
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Requests
from ratetraps.search.generator import Workload, a_crowd, slowed
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Ask
from ratetraps.search.runner import Runner
from ratetraps.search.scenario import Event, Scenario, run_all
from ratetraps.search.traffic import Scenarios, Traffic, drain, spread
from ratetraps.subject.rate import DAY, HOUR, Rate


@dataclass(frozen=True)
class Unjudged(Event):
    """Events whose requests are left out of the history, as they are the concern of `outage`."""

    events: Sequence[Event]

    def run(self, runner: Runner) -> None:
        runner.judging = False
        run_all(self.events, runner)
        runner.judging = True


def without_restarts(events: Sequence[Event]) -> list[Event]:
    """A crowd stays a crowd, so that a plain race is not blamed on the lost scripts."""
    return [plain for e in events for plain in ([e] if isinstance(e, Crowd) else e.control())]


def scripts_are_forgotten(traffic: Traffic) -> Scenarios:
    """Redis restarts twice, and each of two servers meets that once."""
    ask = traffic.ask(Rate(5, HOUR))
    warm = [Requests(replace(ask, user="ben"), 2, servers=2), Requests(ask)]
    bursts = [Requests(ask, shown=1), Requests(ask.on(1), ask.rate.limit, shown=1)]
    yield Scenario([*warm, *(event for each in bursts for event in (ForgetScripts(), each))])


def again_and_again(traffic: Traffic) -> Scenarios:
    """A limiter may reload only so often. Redis may also restart between any two steps."""
    ask = traffic.ask(Rate(12, DAY))
    yield Scenario([ForgetScripts(), Requests(ask)] * 14)
    yield Scenario([drain(ask, 0), During(ask, EVERY_STEP, [ForgetScripts()])])


def before_a_crowd(traffic: Traffic) -> Scenarios:
    """Some requests may try again while another is still sending the script."""
    ask = traffic.ask(Rate(12, DAY))
    crowd = Crowd(spread(ask, 16, 2))
    yield Scenario([Requests(ask, 2, servers=2), ForgetScripts(), crowd, drain(ask, 0)])
    yield Scenario([drain(ask, 0), ForgetScripts(), Crowd([ask] * 12, "shuffled")])


def the_reload_fails(traffic: Traffic) -> Scenarios:
    """Redis fails while the script is sent. A minute after it is back, the count is exact again."""
    ask, others = traffic.ask(Rate(4, DAY)), traffic.ask(Rate(4, DAY), NEW_USER)
    for step in (1, 2):
        outage = [During(others, step, [SetFault(Fault.GONE)]), Requests(others), SetFault(None)]
        recovery = Unjudged([*outage, Requests(others, 13, RESUME_SECONDS / 12)])
        yield Scenario([], [Requests(others), ForgetScripts(), recovery, drain(ask, 0)])


def a_second_script(traffic: Traffic) -> Scenarios:
    """Limits of over 500 may have a script of their own."""
    ask = traffic.ask(Rate(520, DAY))
    yield Scenario([Requests(ask), ForgetScripts(), drain(ask, 0)])


def a_restart(traffic: Traffic, ask: Ask) -> list[Event]:
    """In a crowd, some requests may try again while another is still sending the script."""
    in_mid_request = During(ask, traffic.random.randrange(4), [ForgetScripts()])
    before_a_crowd = [ForgetScripts(), *a_crowd(traffic, ask)]
    return traffic.random.choice([[ForgetScripts()], [in_mid_request], before_a_crowd])


PROMISE = Promise(
    title="Redis forgets its scripts",
    goal="Redis forgets its Lua scripts when it restarts. That may happen at any time, and the "
    "limiter must keep counting correctly.",
    rules=rules.COUNTING_RULES,
    teaching=[scripts_are_forgotten],
    examples=[again_and_again, before_a_crowd, the_reload_fails, a_second_script],
    workload=Workload(settings=slowed, servers=2),
    nemesis=[a_restart],
    control=without_restarts,
)
