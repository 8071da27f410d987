"""`lost-reply`: a command that may have run is not charged again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from ratetraps.promises import rules
from ratetraps.search.accidents import EVERY_STEP, During, ForgetScripts, LoseReply
from ratetraps.search.control import without_accidents
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, slowed
from ratetraps.search.history import History, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, long_pause
from ratetraps.subject.rate import DAY, HOUR, Rate

_TOO_EARLY = "The limit is {rate}, but {who} was refused after only {made:request}."


def charged_at_most_once(history: History) -> Iterator[Finding]:
    """A lost reply must not cause a later refusal.

    Two refusals are not judged here. One is that of the request whose own reply was lost, which is
    the concern of `outage`. The other is that of a request which starts while the first is still
    running, since the first may hold a lock.
    """
    lost = [o for o in history.outcomes if any(step.reply_lost for step in o.steps)]
    early = [
        finding(_TOO_EARLY, outcome, allowance=rules.must_be_admitted(outcome), made=made)
        for outcomes in by_quota(history.outcomes).values()
        for made, outcome in enumerate(outcomes[: outcomes[0].request.rates[0].limit])
        if outcome.refused
    ]
    for found in [*early, *rules.refusals_follow_requests(history)]:
        refusal = found.outcome
        assert refusal
        earlier = [outcome for outcome in lost if outcome.started <= refusal.started]
        overtakes = any(o.started < refusal.started < o.ended for o in earlier)
        if earlier and not overtakes and not any(step.reply_lost for step in refusal.steps[-1:]):
            context = "A reply from Redis was lost, and {who} was then refused too early."
            yield replace(found.within(context), related=[earlier[-1]])


def lease_pause(request: Request) -> Pause:
    """Long enough for a usual lock's lease to end, and too short to earn a token."""
    return Pause(min(30, 0.4 * request.rate.interval))


def then_count(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    """Another server counts what is left, since this one may leave Redis alone for a while. After a
    rest, the user must be admitted again."""
    counting = [lease_pause(request), drain(request.on(1), shown=1)]
    return Scenario(events, ending=[*counting, long_pause(request), Send(request.on(1))])


def a_reply_is_lost(traffic: Traffic) -> Scenarios:
    """Each step's reply is lost, by a dropped connection and by a timeout."""
    ana = traffic.request(Rate(5, HOUR))
    for before, times_out in product([traffic.request(ana.rate, "ben"), ana], [False, True]):
        lost = During(ana, EVERY_STEP, [LoseReply(times_out)])
        yield then_count(traffic, ana, [Send(before), lost])


def an_idle_connection(traffic: Traffic) -> Scenarios:
    """Some limiters assume that nothing was sent if an idle connection fails, and send it again."""
    ana = traffic.request(Rate(8, DAY))
    lost = During(ana, EVERY_STEP, [LoseReply()])
    yield then_count(traffic, ana, [Send(ana), Pause(0.4 * ana.rate.interval), lost])


def overtaken_before_the_resend(traffic: Traffic) -> Scenarios:
    """Some limiters remember only their last request, or their last 32. Some remember only
    the last `limit` requests, of all users together."""
    ana = traffic.request(Rate(40, DAY))
    one, many = (Send(ana.on(1), min(others, max(0, ana.rate.limit - 2))) for others in (1, 35))
    other_users = Send(traffic.request(ana.rate, NEW_USER).on(1), 45)
    for overtaking, step in [(one, EVERY_STEP), (many, 0), (other_users, 0)]:
        yield then_count(traffic, ana, [Send(ana), During(ana, step, [LoseReply(), overtaking])])


def many_at_a_fast_rate(traffic: Traffic) -> Scenarios:
    """The refill hides one double charge, but not a run of them."""
    ana = traffic.request(Rate(20, 2))
    # A timeout of 0.15 s earns 1.5 tokens, and a double charge costs 2. So 40 use up the quota.
    for times_out in (True, False):
        losses = [During(ana, 0, [LoseReply(times_out)])] * 45
        yield Scenario([Send(ana), *losses], ending=[drain(ana)])


def a_few_requests(traffic: Traffic, request: Request) -> list[Event]:
    return [Send(request, traffic.random.randint(1, 3))]


def a_loss(traffic: Traffic, request: Request) -> list[Event]:
    """The script may have been forgotten just before. The resend's reply may be lost too."""
    random = traffic.random
    losses = [LoseReply(times_out=random.random() < 0.5)] * random.choice([1, 1, 2])
    lost = During(request, random.choice([0, 0, 1, 2]), losses)
    restart = [ForgetScripts()] if random.random() < 0.3 else []
    return [*restart, lost, lease_pause(request)]


PROMISE = Promise(
    title="A reply from Redis is lost",
    goal="Redis may run a command, and its reply may then be lost. The request must be counted "
    "at most once.",
    rules=[charged_at_most_once],
    quick_examples=[a_reply_is_lost],
    examples=[an_idle_connection, overtaken_before_the_resend, many_at_a_fast_rate],
    workload=Workload(adjust=slowed, moves=[a_few_requests], wrap=then_count),
    accident_moves=[a_loss],
    controls=[without_accidents],
)
