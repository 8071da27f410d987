"""`outage`: Redis fails and says so. stall.py is for a Redis that is silent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ratetraps.lab import Fault
from ratetraps.lab.redis.faults import ERROR_REPLIES
from ratetraps.promises import rules
from ratetraps.search.accidents import EVERY_STEP, During, ForgetScripts, SetFault, StartServer
from ratetraps.search.control import without_accidents
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Repeat, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, log_uniform
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import MANY, Scenarios, Traffic, drain, pace
from ratetraps.subject.rate import DAY, HOUR, Rate

RESUME_SECONDS = 60
DEADLINE_SECONDS = 0.5
SLOW = Rate(4, HOUR)
DOUBLINGS = 24  # a pause of 1 ms that doubles so often lasts for over four hours


def admits_under_the_limit(history: History) -> Iterator[Finding]:
    for found in [*rules.a_whole_quota(history), *rules.refusals_follow_requests(history)]:
        if found.outcome and found.outcome.fault:
            context = "While Redis {fault.value}, users under the limit must be admitted."
            yield replace(found.within(context), fault=found.outcome.fault)
        else:
            yield found


def limiting_resumes(history: History) -> Iterator[Finding]:
    due = max((outage.ended for outage in history.outages), default=0) + RESUME_SECONDS
    later = History([outcome for outcome in history.outcomes if outcome.started >= due])
    for found in [*rules.no_more_than_a_quota(later), *rules.within_fixed_windows(later)]:
        context = "Redis had been working for over {resume} s, but the limit was not enforced."
        yield found.within(context, resume=RESUME_SECONDS)


def answers_in_time(history: History) -> Iterator[Finding]:
    """If Redis becomes unreachable under an open connection, a request can meet two faults: its
    command gets no reply, and then its reconnection hangs. Each of them has the deadline."""
    for outcome in (outcome for outcome in history.outcomes if outcome.fault):
        meets_two = outcome.fault is Fault.UNREACHABLE and outcome.was_connected
        most = 2 * DEADLINE_SECONDS if meets_two else DEADLINE_SECONDS
        if outcome.waited > most + rules.MILLISECOND:
            template = (
                "While Redis {fault.value}, a request may wait for at most {most:duration}. "
                "This one waited for {waited:duration}."
            )
            yield finding(template, outcome, fault=outcome.fault, waited=outcome.waited, most=most)


def last_user(traffic: Traffic) -> Request:
    """She ends a scenario of `then_recover`. If she has met the fault, what it left behind for her
    then shows: a lock with no lease, or a count that stays in memory."""
    return traffic.request(SLOW, "zoe")


def then_recover(traffic: Traffic, events: Sequence[Event], gap: float = 5) -> Scenario:
    """Redis comes back under traffic. A minute later, the last user drains a quota on one server.
    She then tries another, which shows up a count that has stayed in the first one's memory."""
    others = traffic.request(SLOW, NEW_USER)
    zoe = last_user(traffic)
    minute = Send(others, round(RESUME_SECONDS / gap) + 1, gap)
    return Scenario(events, ending=[SetFault(None), minute, drain(zoe), drain(zoe.on(1))])


def onsets(traffic: Traffic, fault: Fault) -> Scenarios:
    """The fault begins before a request, at each of its steps, and before a server's first."""
    ana = traffic.request()
    warm = Send(traffic.request(user="ben"))
    yield Scenario([warm, SetFault(fault), Send(ana)])
    yield Scenario([warm, During(ana, EVERY_STEP, [SetFault(fault)])])
    yield Scenario([StartServer(0), SetFault(fault), Send(ana, 2)])


def flapping(request: Request, fault: Fault, times: int, gap: float, every: int = 2) -> Repeat:
    events = [SetFault(fault), Send(request, 1, gap), SetFault(None), Send(request, every - 1, gap)]
    return Repeat(f"Redis {fault.value} for 1 of {every} requests", times, events)


def redis_fails(traffic: Traffic) -> Scenarios:
    """Redis refuses connections and comes back, or answers with an error."""
    events = [Send(traffic.request(user="ben")), SetFault(Fault.GONE), Send(traffic.request())]
    scenario = then_recover(traffic, events)
    yield replace(scenario, ending=scenario.ending[:-1])  # a second server is not the plainest case
    yield from onsets(traffic, Fault.GONE)
    yield from onsets(traffic, Fault.OOM)


def every_kind_of_fault(traffic: Traffic) -> Scenarios:
    """Each error has a class of its own. A user keeps her quota, and a new server can start."""
    ana, others = traffic.request(SLOW), traffic.request(SLOW, NEW_USER)
    for fault in [Fault.GONE, *ERROR_REPLIES]:
        during = [Send(ana, min(ana.rate.limit, 20)), Send(others.on(2))]
        yield Scenario([Send(others), SetFault(fault), *during])
    for fault in [Fault.GONE, Fault.LOADING]:
        yield then_recover(traffic, [SetFault(fault), Send(last_user(traffic))])


def during_a_refusal(traffic: Traffic, fault: Fault) -> Scenario:
    """A refusal may send commands that an admission does not, such as one that counts refusals."""
    ana = traffic.request(SLOW)
    return Scenario([drain(ana), During(ana, EVERY_STEP, [SetFault(fault)])])


def in_mid_request(traffic: Traffic) -> Scenarios:
    """A fault may leave a request's work half done, also while it reloads a script or refuses."""
    others = traffic.request(SLOW, NEW_USER)
    fails = During(last_user(traffic), EVERY_STEP, [SetFault(Fault.BUSY)])
    yield then_recover(traffic, [Send(others), fails])
    yield Scenario([Send(others), ForgetScripts(), fails])
    yield from (during_a_refusal(traffic, fault) for fault in (Fault.GONE, Fault.OOM))


def a_count_in_memory(traffic: Traffic) -> Scenarios:
    """A fallback that counts in the server's memory must be a sound limiter too. A user keeps to
    half of the limit: for 4 periods, and for 120 requests, which is over a fixed cap of 100.
    The fallback's first user has a lower limit, which must not apply to her."""
    ben = traffic.request(Rate(1, HOUR), "ben")
    for usual, fault, periods in [(Rate(8, 1), Fault.GONE, 4), (Rate(6, 60), Fault.OOM, 40)]:
        ana = traffic.request(usual)
        yield Scenario([Send(ana), SetFault(fault), Send(ben), pace(ana, 0.5, periods)])


def growing_back_off(traffic: Traffic) -> Scenarios:
    """A pause before the next try may double with each outage, and never be reset."""
    others = traffic.request(SLOW, NEW_USER)
    again = [SetFault(None), Send(others, 2, DAY / 2), SetFault(Fault.READONLY)]
    outages = Repeat("Redis works, and then fails", DOUBLINGS, [*again, Send(others, 6, 1)])
    yield then_recover(traffic, [outages])


def a_crowd_in_an_outage(traffic: Traffic) -> Scenarios:
    """Requests must not queue. A crowd that meets the very start of a fault is tried by `stall`."""
    others = traffic.request(SLOW, NEW_USER)
    for fault in [Fault.GONE, Fault.LOADING]:
        yield Scenario([Crowd([others] * 30)], [SetFault(fault), Send(others)])


def many_errors(traffic: Traffic) -> Scenarios:
    """Each error may leak something, such as a connection or a place in a table."""
    others = traffic.request(SLOW, NEW_USER)
    # redis-py's pool holds 100 connections by default.
    for fault, errors in [(Fault.GONE, 110), (Fault.OOM, MANY)]:
        events = [Send(others), SetFault(fault), Send(others, errors, 0.1)]
        yield then_recover(traffic, events, gap=0.4)


def a_refusal_comes_first(traffic: Traffic) -> Scenarios:
    """When Redis is back, only a user over the limit makes requests. A circuit breaker must take
    her refusal as a sign that Redis works."""
    ana, others = traffic.request(SLOW), traffic.request(SLOW, NEW_USER)
    outage = [SetFault(Fault.GONE), Send(others, 12, 0.1), SetFault(None)]
    yield then_recover(traffic, [drain(ana), *outage, Send(ana, 12, 5)])


def new_users(traffic: Traffic, request: Request) -> list[Event]:
    gap = round(log_uniform(traffic.random, 0.01, 2 * HOUR), 2)
    return [Send(replace(request, user=NEW_USER), traffic.random.randint(1, 10), gap)]


def with_recovery(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    return then_recover(traffic, events)


def a_fault(traffic: Traffic, request: Request) -> list[Event]:
    """It begins between two requests or inside one, and may hit only some requests or steps."""
    random = traffic.random
    others = replace(request, user=NEW_USER)
    fault = SetFault(random.choice([Fault.GONE, random.choice([*ERROR_REPLIES])]))
    accidents = [
        SetFault(None),
        fault,
        fault,
        replace(fault, every=random.randint(2, 3)) if fault.fault in ERROR_REPLIES else fault,
        During(others, random.randint(1, 3), [fault]),
        flapping(others, Fault.GONE, 4, 1),
    ]
    return [random.choice(accidents)]


PROMISE = Promise(
    title="Redis is down",
    goal="While Redis is down or answers with errors, admit users who are under the limit. "
    "Start limiting again within 60 s after Redis is back.",
    rules=[
        rules.every_request_is_answered,
        admits_under_the_limit,
        limiting_resumes,
        answers_in_time,
    ],
    quick_examples=[redis_fails],
    examples=[
        every_kind_of_fault,
        in_mid_request,
        growing_back_off,
        a_crowd_in_an_outage,
        a_count_in_memory,
        many_errors,
        a_refusal_comes_first,
    ],
    workload=Workload(moves=[new_users], wrap=with_recovery),
    accident_moves=[a_fault],
    controls=[without_accidents],
)
