"""`restart`: a script that Redis has forgotten is sent again."""

from collections.abc import Sequence
from dataclasses import replace

from ratetraps.lab import Fault
from ratetraps.promises import rules
from ratetraps.promises.outage import RESUME_SECONDS
from ratetraps.search.accidents import EVERY_STEP, During, ForgetScripts, SetFault
from ratetraps.search.control import AT_THE_SAME_TIMES
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Send, Unjudged
from ratetraps.search.generator import Workload, a_crowd, slowed
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, round_robin
from ratetraps.subject.rate import DAY, HOUR, Rate


def without_restarts(events: Sequence[Event], history: History) -> list[Event]:
    """A crowd stays a crowd, so that a plain race is not blamed on the lost scripts."""
    groups = ([event] if isinstance(event, Crowd) else event.as_plain_traffic() for event in events)
    return [event for group in groups for event in group]


def scripts_are_forgotten(traffic: Traffic) -> Scenarios:
    """Redis restarts twice, and each of two servers meets that once."""
    ana = traffic.request(Rate(5, HOUR))
    warm = [Send(replace(ana, user="ben"), 2, servers=2), Send(ana)]
    bursts = [Send(ana, shown=1), Send(ana.on(1), ana.rate.limit, shown=1)]
    yield Scenario([*warm, *(event for each in bursts for event in (ForgetScripts(), each))])


def again_and_again(traffic: Traffic) -> Scenarios:
    """Some limiters reload their script only a few times. Redis can also restart between any two
    steps."""
    ana = traffic.request(Rate(12, DAY))
    yield Scenario([ForgetScripts(), Send(ana)] * 14)
    yield Scenario([drain(ana), During(ana, EVERY_STEP, [ForgetScripts()])])


def before_a_crowd(traffic: Traffic) -> Scenarios:
    """Some requests may try again while another is still sending the script."""
    ana = traffic.request(Rate(12, DAY))
    crowd = Crowd(round_robin(ana, 16, 2))
    yield Scenario([Send(ana, 2, servers=2), ForgetScripts(), crowd, drain(ana)])
    yield Scenario([drain(ana), ForgetScripts(), Crowd([ana] * 12, "shuffled")])


def the_reload_fails(traffic: Traffic) -> Scenarios:
    """Redis fails while the script is sent. A minute after it is back, the count is exact again.
    Until then, the answers are the concern of `outage`."""
    ana, others = traffic.request(Rate(4, DAY)), traffic.request(Rate(4, DAY), NEW_USER)
    for step in (1, 2):
        outage = [During(others, step, [SetFault(Fault.GONE)]), Send(others), SetFault(None)]
        recovery = Unjudged([*outage, Send(others, 13, RESUME_SECONDS / 12)])
        yield Scenario([], [Send(others), ForgetScripts(), recovery, drain(ana)])


def a_second_script(traffic: Traffic) -> Scenarios:
    """Limits of over 500 may have a script of their own."""
    ana = traffic.request(Rate(520, DAY))
    yield Scenario([Send(ana), ForgetScripts(), drain(ana)])


def a_restart(traffic: Traffic, request: Request) -> list[Event]:
    """In a crowd, some requests may try again while another is still sending the script."""
    in_mid_request = During(request, traffic.random.randrange(4), [ForgetScripts()])
    before_a_crowd = [ForgetScripts(), *a_crowd(traffic, request)]
    return traffic.random.choice([[ForgetScripts()], [in_mid_request], before_a_crowd])


PROMISE = Promise(
    title="Redis forgets its scripts",
    goal="Redis forgets its Lua scripts when it restarts. That may happen at any time, and the "
    "limiter must keep counting correctly.",
    rules=rules.COUNTING_RULES,
    quick_examples=[scripts_are_forgotten],
    examples=[again_and_again, before_a_crowd, the_reload_fails, a_second_script],
    workload=Workload(adjust=slowed, servers=2),
    accident_moves=[a_restart],
    controls=[without_restarts, *AT_THE_SAME_TIMES],
)
