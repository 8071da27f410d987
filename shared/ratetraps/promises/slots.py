"""`slots`: a cap on each user's requests in flight, which a crash does not lower."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from ratetraps.lab.trace import duration
from ratetraps.promises import basics, rules, skew
from ratetraps.promises.common import COMMON_WORKLOAD, RACE_EXAMPLES
from ratetraps.promises.in_flight import LONG_ID, Begin, End, an_end_at_the_same_time, end, running
from ratetraps.search.accidents import EVERY_STEP, LAST_STEP, During, Kill
from ratetraps.search.crowd import InEveryOrder
from ratetraps.search.events import Pause, PauseUntilExpiry, Repeat, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import a_clock_step, a_crowd
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import MANY, Scenarios, Traffic
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import DAY, Rate

TWO = Rate(2, 30)  # two slots, each with a lease of 30 s


@dataclass(frozen=True)
class Acquire(Begin):
    """Its limit is the cap, and its period is the lease."""

    @property
    def settings(self) -> str:
        return f"the cap is {self.rate.limit}, and a lease lasts {duration(self.rate.period)}"

    @property
    def lease(self) -> tuple[float, float]:
        """Held for one lease, and free after two. An answer may round its times."""
        return self.rate.period - 0.005, 2 * self.rate.period + 0.9

    def start(self, driver: ServerDriver) -> PendingRequest:
        return driver.request(self.id, "acquire", self.user, self.id, *self.rate)

    def end(self, driver: ServerDriver) -> PendingRequest:
        return driver.notify(f"{self.id} ends", "release", self.user, self.id)


def within_the_cap(history: History) -> Iterator[Finding]:
    for outcome, surely, _ in running(history):
        held = sum(other.user == outcome.request.user for other in surely)
        if outcome.admitted and held >= outcome.rate.limit:
            template = (
                "{held} requests by {who} were running at once, and no lease had ended. The cap "
                "is {cap}."
            )
            yield finding(template, outcome, held=held + 1, cap=outcome.rate.limit)


def free_slots_are_given(history: History) -> Iterator[Finding]:
    for outcome, _, maybe in running(history):
        held = sum(other.user == outcome.request.user for other in maybe)
        if outcome.refused and held < outcome.rate.limit:
            template = (
                "A request was refused at {time}, but {who} should have had {free:slot} free. The "
                "cap is {cap}. A slot must be free again when it is released, and at the latest "
                "after two leases."
            )
            earlier = (o for o in history.outcomes if o.call < outcome.call)
            last_release = [o for o in earlier if isinstance(o.request, End)][-1:]
            allowance = rules.must_be_admitted(outcome)
            cap = outcome.rate.limit
            yield finding(template, outcome, last_release, allowance, free=cap - held, cap=cap)


def fill(request: Request, shown: int = 0) -> Send:
    return Send(request, request.rate.limit + 1, shown=shown)


def server_dies(traffic: Traffic) -> Scenarios:
    """A server dies with a slot, or on its way to one. Short requests may keep the key alive."""
    ana, doomed = Acquire(rate=TWO, server=1), Acquire(rate=TWO, id="doomed")
    short = Repeat(
        "10 s pass, and ana takes a slot and releases it", 6, [Send(ana, 1, 10), end(ana, -1)]
    )
    for step, meanwhile in [(LAST_STEP, short), (EVERY_STEP, short), (EVERY_STEP, Pause(60))]:
        yield Scenario([During(doomed, step, [Kill()]), meanwhile, Pause(1), fill(ana, shown=3)])


def servers_and_users(traffic: Traffic) -> Scenarios:
    """Servers share a user's slots, users do not, and a release frees exactly one."""
    for cap in (2, 1, 5):
        ana, ben = Acquire("ana", Rate(cap, 30)), Acquire("ben", Rate(cap, 30), server=1)
        yield Scenario([fill(ana), Send(ana.on(1)), fill(ben), end(ana), fill(ana.on(1))])


def leases(traffic: Traffic) -> Scenarios:
    """A slot lasts its whole lease, whether that is a second or two days."""
    for ana in (Acquire(rate=Rate(1, 1)), Acquire(rate=Rate(3, 2 * DAY))):
        # The lease begins at 0.9 s, which whole seconds would cut short. It has 20 ms left.
        yield Scenario([Pause(0.9), fill(ana), Pause(ana.rate.period - 0.02), fill(ana)])


def always_running(traffic: Traffic) -> Scenarios:
    """Requests overlap for many leases, and each frees one slot. A TTL that is set only once ends
    meanwhile, whether it is up to ten leases or a constant of up to five days."""
    for rate, lease_count in [(Rate(1, 1), 3), (Rate(3, 5), 11), (Rate(3, 2 * DAY), 3)]:
        ana = Acquire(rate=rate)
        gap = 0.7 * rate.interval
        overlap = [Send(ana, 1, gap), end(ana), Send(ana, 2)]
        yield Scenario([fill(ana), *overlap * round(lease_count * rate.period / gap)])


def a_lease_ends_in_mid_release(traffic: Traffic) -> Scenarios:
    """The slot goes to another request, just after the release has checked who holds it.
    That is when the lease ends, or when a key with a longer TTL expires."""
    ana = Acquire(rate=Rate(1, 30))
    until_expiry = PauseUntilExpiry(-0.01, most=2 * ana.rate.period, otherwise=0)
    for pause, lead in product([Pause(ana.rate.period - 0.01), until_expiry], (1, 2)):
        handover = InEveryOrder([End(of=ana), ana.on(1)], preemptions=1, lead=lead, apart=0.02)
        yield Scenario([Send(ana), pause, handover, fill(ana.on(1))])


def nothing_is_released(traffic: Traffic) -> Scenarios:
    """Slots come back with no release to sweep them, and when another user always comes first."""
    # Requests 4 s apart never need a fourth slot, since each one is free after two leases.
    # At a cap of 1 some are refused, and a refusal must not renew a lease.
    for cap in (3, 1):
        yield Scenario([Send(Acquire(rate=Rate(cap, 5)), 6, 4)])
    ana, ben = Acquire("ana", Rate(2, 2)), Acquire("ben", Rate(2, 2))
    both = [Send(ben, 1, 0.6), end(ben), Send(ana), end(ana, 1)]
    yield Scenario([Send(ana), *both * 10, fill(ana)])


def old_slots_beside_a_young_one(traffic: Traffic) -> Scenarios:
    """Three slots are never released. All must come back while a fourth keeps the key alive. That
    one is taken just before their leases end, or is taken and released again and again."""
    ana = Acquire(rate=Rate(4, 30))
    yield Scenario([Send(ana, 3), Pause(29), Send(ana), Pause(32), fill(ana)])
    yield Scenario([Send(ana, 3), *[Send(ana, 1, 20), end(ana, -1)] * 3, Pause(1), fill(ana)])


def a_clean_up_is_skipped(traffic: Traffic) -> Scenarios:
    """Some limiters remove old slots only on a random part of the requests. A slot is never
    released. Two requests come after its lease, and the second needs that slot. If a quarter of
    the requests skip the clean-up, both skip it once in 16 tries. So there are 60 tries."""
    ana = Acquire(rate=TWO)
    release = end(ana, -1)
    # The requests come at 0 s, 22 s, 44 s and 62 s, so a TTL of one lease does not end.
    events = [Send(ana), Send(ana, 1, 22), release, Send(ana, 1, 22), Send(ana, 1, 18)]
    note = "ana leaves one slot unreleased, and needs it again after 62 s"
    yield Scenario([Repeat(note, 60, [*events, release, release])])


def many_refusals(traffic: Traffic) -> Scenarios:
    """A server that has refused many requests in a row may stop asking Redis."""
    ana = Acquire(rate=TWO)
    yield Scenario([fill(ana), Send(ana.on(1), MANY), end(ana), fill(ana.on(1))])


def long_ids(traffic: Traffic) -> Scenarios:
    """Ids may differ only at the end. Each takes and frees a slot of its own."""
    ana = Acquire(rate=TWO, id=LONG_ID)
    yield Scenario([fill(ana), end(ana), fill(ana)])


def begin_end_or_wait(traffic: Traffic, request: Request) -> list[Event]:
    assert isinstance(request, Acquire)
    pause = Pause(traffic.random.choice([0.1, 0.3, 0.45, 0.97, 1.02, 2.1]) * request.rate.period)
    crash = During(request, traffic.random.randint(1, 3), [Kill()])
    events = [Send(request), fill(request), end(request, 0), end(request, -1), pause, crash]
    return traffic.random.choices(events, [9, 3, 3, 6, 15, 1], k=8)


PROMISE = Promise(
    title="A cap on running requests",
    goal="A user may have at most `cap` requests running at once. A slot that is never "
    "released, as when its server dies, must come back within two leases. That holds even if "
    "the user keeps making requests. A late release must not free another request's slot.",
    rules=[rules.every_request_is_answered, within_the_cap, free_slots_are_given],
    quick_examples=[server_dies, servers_and_users],
    examples=[
        *RACE_EXAMPLES,
        leases,
        a_lease_ends_in_mid_release,
        nothing_is_released,
        always_running,
        many_refusals,
        long_ids,
        an_end_at_the_same_time,
        old_slots_beside_a_young_one,
        basics.odd_names,
        skew.days_of_skew,
        a_clean_up_is_skipped,
    ],
    workload=replace(COMMON_WORKLOAD, request=Acquire(), moves=[begin_end_or_wait]),
    accident_moves=[a_crowd, a_clock_step],
)
