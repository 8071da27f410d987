"""`batches`: servers take tokens in batches, without hoarding them and without wasting them."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from ratetraps.lab.redis.proxy import Step, keys_in
from ratetraps.lab.redis.resp import name_of
from ratetraps.promises import rules
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Pause, Repeat, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History, by_quota, split_at_pauses
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import ODD_NAMES, Scenarios, Traffic, drain, long_pause, round_robin
from ratetraps.subject.rate import HOUR, Rate

BATCH = 10  # tokens, at most
LIFE = 1.05  # seconds in which a token must be spent or given up. It is 1, and a little for timers
_BUSY = 0.025  # seconds. A user is busy if the requests are no further apart
_TO_WARM_UP = 5  # commands that each server may need before its batches have grown
# Batches that double hold 1 + 2 + 4 + 8 tokens. So this request takes the first one of full size.
_FULL_BATCH = 16
HUNDRED = Request(rate=Rate(100, 60))
# These commands only read a key, or set its TTL.
_TAKE_NO_TOKEN = {
    *("WATCH", "EXISTS", "GET", "MGET", "HGET", "HMGET", "HGETALL", "ZCARD", "ZCOUNT", "LLEN"),
    *("TTL", "PTTL", "EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT"),
}


def old_tokens_are_not_spent(history: History) -> Iterator[Finding]:
    """What is spent in T seconds was taken from the bucket within T + 1 seconds."""
    return rules.within_the_rate(history, slack=LIFE)


def batches_end(history: History) -> Iterator[Finding]:
    """A server that has sent nothing for a second can have no token that is young enough."""
    quiet_since: dict[int, float | None] = {}  # by server
    for outcome in history.outcomes:
        server = outcome.request.server
        # A timer's commands count as the last request's, so the quiet begins only with the next.
        since = quiet_since[server] = (
            None if outcome.steps else quiet_since.get(server) or outcome.started
        )
        if since and outcome.admitted and outcome.started - since > LIFE:
            template = (
                "At {time}, {who} was admitted with a token that was over {age:duration} old. A "
                "token must be spent within 1 s of being taken."
            )
            age = math.floor(100 * (outcome.started - since)) / 100
            yield finding(template, outcome, age=age)


def _may_take_tokens(step: Step) -> bool:
    return bool(keys_in([step])) and name_of(step.command) not in _TAKE_NO_TOKEN


def batches_are_small(history: History) -> Iterator[Finding]:
    """Each step that may take tokens can bring its server one batch."""
    commands, admitted = Counter[int](), Counter[int]()  # by server
    for outcome in history.outcomes:
        server = outcome.request.server
        commands[server] += sum(map(_may_take_tokens, outcome.steps))
        admitted[server] += outcome.admitted
        if not outcome.in_crowd and admitted[server] > BATCH * commands[server]:
            template = (
                "One server admitted {admitted:request}, and sent only {commands:command} that "
                "could take tokens. A batch may have at most {most} tokens."
            )
            yield finding(
                template, outcome, admitted=admitted[server], commands=commands[server], most=BATCH
            )


def few_commands(history: History) -> Iterator[Finding]:
    """It judges a user's first burst, while the bucket still has whole batches."""
    for (_, rate), outcomes in by_quota(history.outcomes).items():
        burst = split_at_pauses(outcomes, _BUSY)[0][: rate.limit]
        admitted = [outcome for outcome in burst if outcome.admitted and not outcome.in_crowd]
        commands = sum(len(outcome.steps) for outcome in admitted)
        most = len(admitted) // 2 + _TO_WARM_UP * len({o.request.server for o in admitted})
        if commands > most:
            template = (
                "A burst of {made} requests sent {commands} commands to Redis. With batches, it "
                "may send at most {most}."
            )
            yield finding(template, admitted[-1], made=len(admitted), commands=commands, most=most)


def half_the_limit_is_safe(history: History) -> Iterator[Finding]:
    """A request that sent a command in the last second may have taken a whole batch."""
    for (_, rate), outcomes in by_quota(history.outcomes).items():
        admitted = [outcome for outcome in outcomes if outcome.admitted]
        for refusal in (outcome for outcome in outcomes if outcome.refused):
            since = refusal.started - rate.period - 2 * LIFE
            recent = [o for o in admitted if since <= o.ended and o.started <= refusal.ended]
            young = [o for o in recent if o.steps and o.ended > refusal.started - LIFE]
            used = len(recent) + (BATCH - 1) * len(young)
            if 2 * used < rate.limit - 1:
                template = (
                    "A request was refused at {time}, but {who} had made only {made:request} in "
                    "the last period. The limit is {rate}. The other tokens were taken by servers "
                    "that did not spend them."
                )
                allowance = rules.must_be_admitted(refusal)
                yield finding(template, refusal, allowance=allowance, made=len(recent))


def old_batches(traffic: Traffic) -> Scenarios:
    """Four servers each keep a part of a batch, until the bucket is full again."""
    for requests in (1, _FULL_BATCH):
        first = [Send(HUNDRED.on(server), requests, shown=int(not server)) for server in range(4)]
        yield Scenario([*first, Pause(59), *(drain(HUNDRED.on(n)) for n in range(4))])


def a_light_user(traffic: Traffic) -> Scenarios:
    """Each request may take a batch that is never spent: on one server, or on one of many."""
    hourly = Request(rate=Rate(100, HOUR))
    for burst_before in (0, 20):
        yield Scenario([Send(hourly, burst_before), Send(hourly, 20, 2, shown=1)])
    yield Scenario([Send(Request(rate=Rate(40, HOUR)), 16, 2, servers=8)])
    # One batch is the whole limit. If unused tokens are given back, they must be back by now.
    yield Scenario([Send(Request(rate=Rate(BATCH, HOUR)), 4, 1.2, servers=2, shown=2)])


def busy_long_ago(traffic: Traffic) -> Scenarios:
    """On each of eight servers, a burst uses up its batches exactly. Hours later the user is a
    light one, and the batches must be small again."""
    ana = Request(rate=Rate(40, HOUR))
    bursts = [(Send(ana.on(server), _FULL_BATCH - 1), long_pause(ana)) for server in range(8)]
    yield Scenario([*chain(*bursts), Send(ana, 16, 2, servers=8)])


def a_busy_user(traffic: Traffic) -> Scenarios:
    """In one burst, and at 50 requests a second."""
    yield Scenario([drain(HUNDRED)])
    yield Scenario([Send(Request(rate=Rate(6000, 60)), 200, 0.02, servers=2)])


def a_long_burst(traffic: Traffic) -> Scenarios:
    """The first batches may be small. Only a long burst shows how large they become."""
    yield Scenario([Send(Request(rate=Rate(6000, 60)), 500)])


def a_short_life(traffic: Traffic) -> Scenarios:
    """At 5 a second, a batch that is only a few seconds old already shows. A trickle of requests
    must not keep one alive."""
    # The last request of the burst needs no command, so `batches_end` counts from there.
    # The second request after it finds the batch just over LIFE seconds old. A batch's life may
    # be random, or only the first batch may end. So this is tried 12 times.
    trickle = [Send(HUNDRED, _FULL_BATCH + 1), Send(HUNDRED, 6, LIFE / 2 + 0.005)]
    yield Scenario([*trickle, long_pause(HUNDRED)] * 12)
    ana = Request(rate=Rate(20, 4))
    stock = [event for n in range(3) for event in (Pause(4), Send(ana.on(n), 8))]
    yield Scenario([*stock, Pause(2), *(drain(ana.on(n)) for n in range(3))])
    first = [Send(HUNDRED.on(server), _FULL_BATCH) for server in range(2)]
    for seconds in (1.2, 3):
        rest = [drain(HUNDRED.on(2)), Pause(seconds), drain(HUNDRED, servers=2)]
        yield Scenario([*first, *rest])


def two_users(traffic: Traffic) -> Scenarios:
    """A batch belongs to one user, even if another has nearly the same name, or the same hash."""
    for names in [("ana", "ben"), *ODD_NAMES]:
        first, second = (Request(name, Rate(30, HOUR)) for name in names)
        yield Scenario([drain(first), Send(second, _FULL_BATCH), drain(first), drain(second)])


def among_other_users(traffic: Traffic) -> Scenarios:
    """A busy user must not make a light user's batches large. A batch must also end on time
    when 50 older ones are waiting to be removed."""
    # Ana's first request comes alone, so `few_commands` does not charge her for others' timers.
    ana, ben = Request(rate=Rate(100, HOUR)), Request("ben", Rate(6000, 60))
    note = "2 s pass, ben sends a burst, and ana makes one request"
    yield Scenario([Send(ana), Repeat(note, 20, [Pause(2), Send(ben, _FULL_BATCH), Send(ana)])])
    others = [Send(HUNDRED), Pause(2), Send(Request(NEW_USER, HUNDRED.rate), 50)]
    yield Scenario([*others, Send(HUNDRED, _FULL_BATCH + 1), Send(HUNDRED, 6, 0.6)])


def crowds(traffic: Traffic) -> Scenarios:
    """Requests in one server must not spend the same token."""
    yield Scenario([Send(HUNDRED, 70), Crowd(round_robin(HUNDRED, 50, 2)), drain(HUNDRED)])
    # One server still has a part of a batch, and another has emptied the bucket.
    yield Scenario([Send(HUNDRED, _FULL_BATCH), drain(HUNDRED.on(1)), Crowd([HUNDRED] * 50)])


PROMISE = Promise(
    title="Taking tokens in batches",
    goal="Take tokens from Redis in batches of up to 10, so that a burst sends at most one command "
    "for every two admissions. Spend a token within 1 s of taking it, or not at all. Never refuse "
    "a user who has used under half of the limit. A token counts as used if it was spent on a "
    "request, or was taken in the last second.",
    rules=[
        *rules.WAITING_RULES,
        old_tokens_are_not_spent,
        batches_end,
        half_the_limit_is_safe,
        few_commands,
        batches_are_small,
    ],
    quick_examples=[old_batches, a_light_user, a_busy_user],
    examples=[
        busy_long_ago,
        a_short_life,
        two_users,
        crowds,
        among_other_users,
        a_long_burst,
    ],
    workload=Workload(servers=3, second_user=True),
)
