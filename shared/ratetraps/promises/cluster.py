"""`cluster`: it works on Redis Cluster, judged from the commands that a single Redis sees."""

from collections.abc import Iterator
from dataclasses import replace

from ratetraps.lab.redis.hash_slots import keys_of, slot_of
from ratetraps.lab.redis.proxy import Step
from ratetraps.lab.redis.resp import name_of
from ratetraps.lab.trace import words
from ratetraps.search.accidents import ForgetScripts
from ratetraps.search.events import NotShown, Pause, RecordKeys, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import ODD_NAMES, Scenarios, Traffic, drain
from ratetraps.subject.rate import Rate

MIN_SLOTS = 4


def scripts_use_only_their_keys(history: History) -> Iterator[Finding]:
    for outcome in history.outcomes:
        for index, step in enumerate(outcome.steps):
            used = [key for call in step.scripted for key in keys_of(call)]
            for key in (key for key in used if key not in _keys(step)):
                template = (
                    "A script used the key {key}, which was not passed in KEYS. On Redis "
                    "Cluster, that key may be on another node."
                )
                yield replace(finding(template, outcome, key=words([key])), step=index)


def steps_stay_in_one_slot(history: History) -> Iterator[Finding]:
    for outcome in history.outcomes:
        watched: list[bytes] = []
        for index, step in enumerate(outcome.steps):
            name = name_of(step.command)
            used = _keys(step) + watched if name == "EXEC" else _keys(step)
            slots = {slot_of(key): key for key in used}
            if name in ("WATCH", "EXEC", "UNWATCH", "DISCARD"):
                watched = watched + _keys(step) if name == "WATCH" else []
            if len(slots) > 1:
                keys = [f"{words([key])} (slot {slot})" for slot, key in slots.items()]
                template = (
                    "One {command} used the keys {keys[0]} and {keys[1]}. Redis Cluster rejects "
                    "that with CROSSSLOT. All keys of one step must be in the same hash slot."
                )
                found = finding(template, outcome, command=name, keys=keys)
                remark = f"a cluster rejects this step: {keys[0]}, {keys[1]}"
                yield replace(found, step=index, remark=remark)


def users_are_spread(history: History) -> Iterator[Finding]:
    """One tag for everyone avoids CROSSSLOT, by putting all the load on one node.

    A key that is read but missing spreads no data. So the keys that Redis holds count, if there is
    one for each user. With a very short TTL there is not, and then all the keys in commands count.
    """
    users = len({outcome.request.user for outcome in history.outcomes})
    stored = [key.name for snapshot in history.snapshots for key in snapshot]
    used = [key for outcome in history.outcomes for step in outcome.steps for key in _keys(step)]
    slots = {slot_of(key) for key in (stored if len(stored) >= users else used)}
    if users >= 20 and 0 < len(slots) < MIN_SLOTS:
        template = (
            "The keys of {users} users are in only {slots:slot}, so one node of a cluster would "
            "take all the load. They must be in at least {least} hash slots."
        )
        yield finding(
            template, history.outcomes[-1], users=users, slots=len(slots), least=MIN_SLOTS
        )


def _keys(step: Step) -> list[bytes]:
    return [key for command in [step.command, *step.queued] for key in keys_of(command)]


def three_windows(traffic: Traffic) -> Scenarios:
    """A new user, a refusal, the next window, and a return after a rest."""
    ana = traffic.request(Rate(3, 60))
    limit, period = ana.rate
    later = [Pause(1.5 * period), Send(ana, 2), Pause(2.5 * period), Send(ana)]
    yield Scenario([Send(ana, limit + 1), *later])


def odd_names(traffic: Traffic) -> Scenarios:
    """A name may break a hash tag, or differ from others only in a part that the tag leaves out."""
    for pattern in ("org:{}:admin", "2001:db8::{}"):
        users = [Send(traffic.request(Rate(3, 60), pattern.format(n))) for n in range(30)]
        yield Scenario([RecordKeys()], [NotShown(users)])
    requests = [traffic.request(Rate(3, 60), name) for pair in ODD_NAMES for name in pair]
    yield Scenario([], [Send(request) for request in requests])
    yield Scenario([drain(request) for request in requests[::3]])


def other_paths(traffic: Traffic) -> Scenarios:
    """Other commands may run at a high limit, after a restart, in a flood, or in a clean-up that
    waits for 100 users."""
    for ana in traffic.requests(Rate(5000, 60), Rate(3, 60)):
        yield Scenario([Send(ana, 2), ForgetScripts(), Send(ana, 2)])
    yield Scenario([Send(traffic.request(Rate(3, 60)), 520)])  # over 500 refusals
    users = [Send(traffic.request(Rate(3, 1), f"user{number}")) for number in range(110)]
    yield Scenario([*users, Pause(1)] * 3)


PROMISE = Promise(
    title="Redis Cluster",
    goal="The limiter must work on Redis Cluster. All keys of one command, transaction or "
    "script must be in the same hash slot. A script may use only the keys in KEYS. "
    "Different users must be spread over many slots.",
    rules=[scripts_use_only_their_keys, steps_stay_in_one_slot, users_are_spread],
    quick_examples=[three_windows],
    examples=[odd_names, other_paths],
    reads_script_calls=True,
)
