"""`expiry`: Redis does not fill up, with users who have left or with users who stay."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ratetraps.lab import Key
from ratetraps.lab.trace import duration, words
from ratetraps.promises.steady import even_gap
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import NotShown, Pause, RecordKeys, RecordSize, Repeat, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import MANY, ODD_NAMES, Scenarios, Traffic, drain, to_edge
from ratetraps.subject.rate import DAY, HOUR, TEN_A_MINUTE, Rate


def nothing_is_left(history: History) -> Iterator[Finding]:
    """Redis ends with no more entries than it had at the start, or than the comparison has."""
    if not history.snapshots:
        return
    before = (history.comparison or history).snapshots[0]
    after = history.snapshots[-1]
    if _entries(after) > _entries(before):
        known = {key.name: len(key.content) for key in before}
        new = [key for key in after if key.name not in known]
        grown = [key for key in after if len(key.content) > known.get(key.name, 0)]
        key = max(new or grown, key=_suspicion)
        left = (key.deadline or 0) / 1000 - history.began_at - history.outcomes[-1].ended
        life = f"still has a TTL of {duration(left)}" if key.deadline else "has no TTL"
        if key.name in known and key.deadline:  # other users keep it alive
            life = "still holds data of a user who has left"
        template = (
            "The key {key} {life}. An idle user's data must be gone after five periods and a "
            "minute."
        )
        yield finding(template, key=words([key.name]), life=life, has_ttl=bool(key.deadline))


def most_bytes_after(before: int) -> int:
    """Data may double and grow by 64 bytes more, before that counts as growth."""
    return 2 * before + 64


def storage_stays_flat(history: History) -> Iterator[Finding]:
    """It compares the last recorded size with the largest of the first third."""
    requests = [outcome.request for outcome in history.outcomes[:1]]
    sizes = [size.bytes for size in history.sizes]
    # Traffic that is aimed at a short period only begins to fill a stacked, longer one.
    if sizes and all(request.rate == request.longest for request in requests):
        before = max(sizes[: max(1, len(sizes) // 3)])
        after = sizes[-1]
        if after > (most := most_bytes_after(before)):
            template = (
                "One user's data in Redis grew from {before} to {after} bytes. It must stop "
                "growing, and may be at most {most} bytes here."
            )
            last = history.outcomes[history.sizes[-1].requests - 1]
            found = finding(template, last, before=before, after=after, most=most)
            yield replace(found, remark=f"Redis now holds {after} bytes")


def _suspicion(key: Key) -> tuple[bool, bool]:
    """Picks the key to name in a message. The verdict does not depend on this."""
    return b"ana" in b" ".join([key.name, *key.content]), not key.deadline


def _entries(keys: list[Key]) -> int:
    return sum(1 + len(key.content) for key in keys)


def _an_earlier_refusal(traffic: Traffic, request: Request) -> Event:
    """A limiter may keep a total of all users' refusals. That is not one user's data, so it must
    be in both of the records that are compared."""
    return NotShown([drain(traffic.request(Rate(1, request.rate.period), "eve"))])


def then_rest(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    """Record the keys before the events, and again five periods after them.

    Ben makes one request just before each record. So his own data is the same in both. His request
    also lets the limiter trim a key that all users share.
    """
    ben = Send(traffic.request(request.rate, "ben"))
    rest = Pause(request.longest.few_periods)
    set_up = [ben, RecordKeys()]
    if sum(event.request_count for event in events) > request.rates[0].limit:
        set_up = [_an_earlier_refusal(traffic, request), rest, *set_up]
    return Scenario(events, [NotShown(set_up)], [rest, NotShown([ben]), RecordKeys()])


def _stays_active(request: Request) -> Send:
    """A request in every period, for as long as other users' data may stay."""
    visits = math.ceil(request.longest.few_periods / (0.9 * request.longest.period))
    return Send(request, visits, request.longest.few_periods / visits)


def one_request_or_many(traffic: Traffic) -> Scenarios:
    """Ben stays active, so a key that all users share must not keep ana's part alive."""
    for ana in traffic.requests(TEN_A_MINUTE, Rate(1, 10)):
        limit, period = ana.rate
        ben = [_stays_active(replace(ana, user="ben")), RecordKeys()]
        again = [Pause(period), Send(ana, 2), Pause(period), Send(ana)]
        yield Scenario([Send(ana, shown=1), *ben], comparison=ben)
        eve = _an_earlier_refusal(traffic, ana)
        for events in ([Send(ana, limit + 2)], [Send(ana, limit + 2), *again]):
            yield Scenario([eve, *events, *ben], comparison=[eve, *ben])


def high_limits(traffic: Traffic) -> Scenarios:
    """A TTL that follows the limit, or counts a whole second for each token, is too long."""
    for ana in traffic.requests(Rate(5000, 60), Rate(900, 1), Rate(4000, DAY)):
        yield then_rest(traffic, ana, [Send(ana, 2)])
    ana = traffic.request(Rate(80, 1))
    yield then_rest(traffic, ana, [Send(ana, ana.rate.limit)])


def other_ways_to_write(traffic: Traffic) -> Scenarios:
    """Other code may run for an odd name, after a conflict, or for a user who floods."""
    odd = [traffic.request(TEN_A_MINUTE, name) for _, name in ODD_NAMES if name != "ben"]
    yield then_rest(traffic, odd[0], [Send(request) for request in odd])
    request = traffic.request(Rate(20, 60))
    for order in ("in lockstep", "one loses every conflict"):
        crowd = Crowd([request, *[request.on(1)] * 11], order)
        yield then_rest(traffic, request, [Send(request, 2, servers=2), crowd])
    request = traffic.request(Rate(3, HOUR))
    yield then_rest(traffic, request, [Send(request, MANY)])


def a_long_stay(traffic: Traffic) -> Scenarios:
    """A regular user's keys never expire. For 300 periods, neither data nor a TTL may grow.

    A log may keep `limit` entries, however old they are. So the user makes at least that many
    requests in the first third of each scenario, with which the end is compared.
    """
    ana = traffic.request(Rate(3, HOUR))
    limit, period = ana.rate

    def stay(requests: int, gap: float) -> Repeat:
        note = f"ana makes {requests} requests, one every {duration(gap)}"
        return Repeat(note, 30, [Send(ana, requests, gap), RecordSize()])

    # She comes in every window.
    in_a_window = math.ceil(limit / 100)
    yield then_rest(traffic, ana, [stay(10 * in_a_window, 0.95 * period / in_a_window)])
    # She skips some windows, whose old counts may then never be deleted.
    fill = Send(ana, limit, even_gap(ana, 0.5))
    yield then_rest(traffic, ana, [fill, RecordSize(), stay(10, 1.5 * period)])


def many_users_leave(traffic: Traffic) -> Scenarios:
    """A clean-up must keep pace with new users. The user cam makes one request for each user who
    has left. So it is enough if each request removes one user's data. At the end, only ben's data
    may be left."""
    users = 900  # one request may remove them one by one, and the lab allows it 1,000 commands
    rate = Rate(5 * users, HOUR)  # cam's requests then take under half a period
    new, cam, ben = (traffic.request(rate, name) for name in (NEW_USER, "cam", "ben"))
    events = [Send(new, users), _stays_active(cam), Send(cam, users, 2 * cam.longest.interval)]
    ending = [to_edge(ben.longest, before=False), Send(ben), _stays_active(ben), RecordKeys()]
    yield Scenario([*events, *ending], comparison=ending)


PROMISE = Promise(
    title="Old data is removed",
    goal="When a user stops making requests, the user's keys must disappear within five "
    "periods and a minute. The data of a user who stays must not keep growing.",
    rules=[nothing_is_left, storage_stays_flat],
    quick_examples=[one_request_or_many],
    examples=[high_limits, other_ways_to_write, a_long_stay, many_users_leave],
    workload=Workload(wrap=then_rest),
)
