"""Promises about a Redis that fails: `outage` when it says so, and `stall` when it is silent."""

from collections.abc import Iterator
from dataclasses import replace

from ratetraps.lab import Fault, Lab
from ratetraps.lab.redis.faults import ERROR_REPLIES
from ratetraps.promises.broken import Broken, must_answer
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, Rate
from ratetraps.promises.search import (
    Crowd,
    Event,
    Finding,
    History,
    Requests,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.events import (
    FaultBegins,
    Flapping,
    ForgetScripts,
    SetFault,
    StartServer,
)
from ratetraps.promises.search.scenario import NEW_USER
from ratetraps.promises.search.traffic import drain, pace
from ratetraps.promises.subject import Subject

RESUME_SECONDS = 60
DEADLINE_SECONDS = 0.5
_RATE = Rate(4, HOUR)
_MANY = 1050  # requests: more than a pool or a table of 1,024 holds


def outage(lab: Lab, impl: Subject) -> str:
    """While Redis fails, users under the limit are admitted. Limiting resumes when it is back."""
    for fault in lab.each([Fault.GONE, Fault.OOM]):
        for turn in lab.each(_onsets(impl)):
            _interrupt(impl, fault, turn)
    return "admits while Redis fails, then resumes"


def stall(lab: Lab, impl: Subject) -> str:
    """When Redis stops answering, a request is admitted within half a second, even if many share
    its process."""
    for turn in lab.each(_onsets(impl)):
        call = _interrupt(impl, Fault.STALLED, turn).call
        if problem := _too_slow(Fault.STALLED, (call.ended or 0) - call.started):
            raise Broken(problem, at=call.id)
    return f"admits within {DEADLINE_SECONDS} s if Redis is silent"


def warm(a: ServerDriver) -> ServerDriver:
    """Connect, and load any script."""
    a.spend("ben", 1)
    return a


def _onsets(impl: Subject) -> list[int | None]:
    """The turns of a request at which a fault can begin. None is before a server's first."""
    turns = warm(impl.server(impl.rate(TEN_A_MINUTE))).turns("ana")
    return [*range(max(1, turns)), None]


def _interrupt(impl: Subject, fault: Fault, turn: int | None) -> Request:
    """A request that meets `fault` at the given turn must be admitted."""
    a = impl.server(impl.rate(TEN_A_MINUTE))
    if turn is not None:
        warm(a)
    with must_answer(f"while Redis {fault.value}"):
        if not turn:
            impl.lab.break_redis(fault)
        request = a.start("ana")
        if turn:
            a.advance(turn)
            impl.lab.break_redis(fault)
        try:
            if request.admitted:
                return request
            problem = "a user under the limit is refused"
        except Broken as error:
            problem = f"a request must be admitted, and fails: {error}"
    raise Broken(f"while Redis {fault.value}, {problem}", at=request.call.id)


def outage_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    ana, others = traffic.ask(_RATE), traffic.ask(_RATE, NEW_USER)
    within_limit = Requests(ana, min(ana.rate.limit, 20))

    # Hundreds of errors, which may each leak something, and then steady traffic.
    long = [SetFault(Fault.OOM), Requests(others, 110, 0.1), SetFault(Fault.GONE)]
    yield _then_recover(traffic, [Requests(others), *long, Requests(others, 110, 0.1)], gap=0.4)

    # Each kind of fault: for a user's whole quota, and for a server that starts meanwhile.
    for fault in [Fault.GONE, *ERROR_REPLIES]:
        events = [Requests(others), SetFault(fault), within_limit]
        yield Scenario([*events, Requests(replace(others, server=2))])
    for fault in [Fault.GONE, Fault.LOADING]:
        yield _then_recover(traffic, [SetFault(fault), Requests(others)])
    for turns in (1, 2, 3):
        yield _then_recover(traffic, [Requests(others), FaultBegins(others, turns, Fault.BUSY)])

    # A count in the server's memory must be a sound limiter too.
    for ask, fault in zip(
        traffic.asks(Rate(6, 60), Rate(8, 1)), [Fault.GONE, Fault.OOM], strict=True
    ):
        yield Scenario([Requests(ask), SetFault(fault), pace(ask, 0.5, 4)])

    # A long outage, in which a back-off can grow, and outages that come again. The last request
    # comes so late that it surely tries Redis, and so starts a back-off just as Redis returns.
    growing = [Requests(others, 24, 120), Requests(others, 6, 2 * HOUR)]
    yield _then_recover(traffic, [Requests(others), SetFault(Fault.GONE), *growing])
    blip = [
        SetFault(Fault.READONLY),
        Requests(others, 6, 1),
        SetFault(None),
        Requests(others, 2, 40),
    ]
    yield _then_recover(traffic, blip * 8)

    # Partial failure.
    yield _then_recover(traffic, [Flapping(others, Fault.GONE, 16, 1)])
    for every in (2, 3):
        yield _then_recover(traffic, [SetFault(Fault.NOREPLICAS, every), Requests(others, 12, 1)])

    # A crowd during an outage. One that meets the very start of a fault is tried by `stall`.
    yield _then_recover(traffic, [SetFault(Fault.GONE), Requests(others), Crowd([others] * 12)])
    yield Scenario([Crowd([others] * 30)], [SetFault(Fault.LOADING), Requests(others)])

    # A restart forgets the scripts, and Redis fails again while the limiter sends them anew.
    for turns in (1, 2):
        yield Scenario([Requests(others), ForgetScripts(), FaultBegins(others, turns, Fault.BUSY)])

    # One fault turns into another, as in a failover, so that a probe fails in a new way.
    for faults in [(Fault.GONE, Fault.READONLY), (Fault.LOADING, Fault.GONE)]:
        spells = [event for fault in faults for event in [SetFault(fault), Requests(others, 10, 8)]]
        yield _then_recover(traffic, [Requests(others), *spells])

    # State that is never reset shows only after many outages, errors, or requests in an outage.
    daily = [SetFault(None), Requests(others, 2, DAY / 2), *blip[:2]]
    yield _then_recover(traffic, daily * 24, extra=True)
    yield _then_recover(traffic, [SetFault(Fault.OOM), Requests(others, _MANY, 0.01)], extra=True)
    ask = traffic.ask(Rate(6, 60))
    yield Scenario([Requests(ask), SetFault(Fault.OOM), pace(ask, 0.5, 40)], extra=True)


def stall_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    many, others = traffic.ask(Rate(50, HOUR)), traffic.ask(_RATE, NEW_USER)
    crowds = [Crowd([many] * min(many.rate.limit - 1, 20)), Crowd([others] * 50)]
    yield Scenario([Requests(many), SetFault(Fault.STALLED), *crowds])
    # A server that has made no request yet may have to connect first.
    yield Scenario([SetFault(Fault.UNREACHABLE), Requests(others, 2), *crowds], [StartServer(0)])
    yield Scenario([SetFault(Fault.STALLED), Requests(others, 2)], [StartServer(0)])

    for fault in [Fault.STALLED, Fault.UNREACHABLE]:
        during = [Requests(others, 8, 0.2), Requests(others, 6, 45)]
        yield _then_recover(traffic, [Requests(others), SetFault(fault), *during])
    yield _then_recover(traffic, [SetFault(Fault.STALLED), Requests(others, 110, 0.1)], gap=1)
    yield _then_recover(traffic, [Flapping(others, Fault.STALLED, 12, 7)])

    # Other paths: in an old process, late in a stall, and for a user who has just been refused.
    stalled = SetFault(Fault.STALLED)
    yield Scenario([Requests(others, 3, DAY), stalled, Requests(others, 2)])
    yield Scenario([Requests(others), stalled, Requests(others, 12, 10), Crowd([others] * 20)])
    ana = traffic.ask(_RATE)
    yield Scenario([drain(ana, 0), stalled, Crowd([ana] * 20)])


def long_stall_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """Each timeout may leak something."""
    many = Requests(traffic.ask(_RATE, NEW_USER), _MANY, 0.1)
    yield _then_recover(traffic, [SetFault(Fault.STALLED), many], extra=True)


def _then_recover(
    traffic: Traffic, events: list[Event], gap: float = 5, *, extra: bool = False
) -> Scenario:
    """Redis comes back under traffic. A minute later, a new user drains a quota on one server and
    tries another, which shows up a count that has stayed in the first one's memory."""
    others, zoe = traffic.ask(_RATE, NEW_USER), traffic.ask(_RATE, "zoe")
    minute = Requests(others, round(RESUME_SECONDS / gap) + 1, gap)
    drains = [drain(zoe, 0), drain(replace(zoe, server=1), 0)]
    return Scenario(events, ending=[SetFault(None), minute, *drains], extra=extra)


def admits_under_the_limit(history: History) -> Iterator[Finding]:
    for detail, outcome, _ in [
        *rules.a_whole_quota(history),
        *rules.refusals_follow_requests(history),
    ]:
        fault = outcome and outcome.fault
        yield Finding(f"while Redis {fault.value}, {detail}" if fault else detail, outcome)


def answers_in_time(history: History) -> Iterator[Finding]:
    """If Redis becomes unreachable under an open connection, a request can meet two faults: its
    command gets no reply, and then its reconnection hangs. Each of them has the deadline."""
    was_connected = any(not outcome.fault for outcome in history.outcomes[:1])
    for outcome in history.outcomes:
        faults = 2 if was_connected and outcome.fault is Fault.UNREACHABLE else 1
        waited = outcome.ended - outcome.started
        if outcome.fault and (problem := _too_slow(outcome.fault, waited, faults)):
            yield Finding(problem, outcome)


def limiting_resumes(history: History) -> Iterator[Finding]:
    due = max((outage.ended for outage in history.outages), default=0) + RESUME_SECONDS
    later = replace(history, outcomes=[o for o in history.outcomes if o.started >= due])
    for finding in [*rules.no_more_than_a_quota(later), *rules.within_fixed_windows(later)]:
        detail = f"over {RESUME_SECONDS} s after Redis came back, {finding.detail}"
        yield finding._replace(detail=detail)


def _too_slow(fault: Fault, waited: float, faults: int = 1) -> str | None:
    if waited <= faults * DEADLINE_SECONDS + rules.MILLISECOND:
        return None
    return (
        f"while Redis {fault.value}, a request waits {waited:.3g} s, "
        f"where {faults * DEADLINE_SECONDS:g} s is allowed"
    )


_RULES = [admits_under_the_limit, limiting_resumes]
_OUTAGE = Search(outage_scenarios, [*_RULES, answers_in_time], control=True, if_unanswered="broken")
OUTAGE = Promise(outage, (_OUTAGE,))
# A client such as ioredis sends again all that got no reply, which is more than the lab will hold.
_LONG_STALL = replace(_OUTAGE, scenarios=long_stall_scenarios, if_unanswered="skip")
STALL = Promise(stall, (replace(_OUTAGE, scenarios=stall_scenarios), _LONG_STALL))
# For the traps that come before timeouts are taught. A stock client retries for several seconds.
OUTAGE_WITHOUT_DEADLINE = Promise(outage, (replace(_OUTAGE, rules=_RULES),))
