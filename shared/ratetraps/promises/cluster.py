"""The promise about Redis Cluster, judged from the commands that a single Redis sees."""

import re
from binascii import crc_hqx
from collections.abc import Iterator

from ratetraps.lab import Lab
from ratetraps.lab.redis.proxy import Step
from ratetraps.lab.redis.resp import Command, name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS
from ratetraps.lab.trace import words
from ratetraps.promises.broken import Broken, count
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, Rate
from ratetraps.promises.search import Finding, History, Pause, Requests, Scenario, Search, Traffic
from ratetraps.promises.search.events import ForgetScripts
from ratetraps.promises.search.traffic import ODD_NAMES, drain
from ratetraps.promises.subject import Subject

MIN_SLOTS = 4
# Where a command's keys are, when that is not just its first argument.
_KEYS = {
    name: place
    for names, place in [
        ("TIME PING ECHO INFO EXEC DISCARD UNWATCH SCRIPT FUNCTION SELECT", slice(0)),
        ("KEYS SCAN DBSIZE RANDOMKEY PUBLISH", slice(0)),
        ("DEL UNLINK EXISTS TOUCH MGET WATCH RENAME RENAMENX PFCOUNT PFMERGE", slice(1, None)),
        ("SUNION SINTER SDIFF SUNIONSTORE SINTERSTORE SDIFFSTORE", slice(1, None)),
        ("COPY LMOVE RPOPLPUSH SMOVE ZRANGESTORE", slice(1, 3)),
        ("MSET MSETNX", slice(1, None, 2)),
        ("BITOP", slice(2, None)),
    ]
    for name in names.split()
}


def cluster(lab: Lab, impl: Subject) -> str:
    """Every command, transaction and script stays in one hash slot, with its keys declared, and
    different users are spread over the slots."""
    rate = impl.rate(Rate(3, 60))
    lab.trace.recording = True  # which is how the lab sees the calls in a script
    a = impl.server(rate)
    for period, requests in [(0, rate.limit + 1), (1.5, 2), (4, 1)]:
        lab.wait_until(period * rate.period)
        for _ in range(requests):
            request = a.start("ana")
            request.finish()
            for problem in _problems(request.call.steps):
                raise Broken(problem, at=request.call.id)
    return "one hash slot for each step, not for all"


def cluster_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    asks = [traffic.ask(Rate(3, 60), name) for pair in ODD_NAMES for name in pair]
    yield Scenario([], [Requests(ask) for ask in asks])
    yield Scenario([drain(ask) for ask in asks[::3]])
    yield Scenario([Requests(asks[0], 130)])  # a flood may take another path
    for ask in traffic.asks(Rate(2, 1), Rate(4, DAY), Rate(3, 60)):
        yield Scenario(traffic.mixed(ask, 30))
    for ask in traffic.asks(Rate(5000, 60), Rate(3, 60)):
        yield Scenario([Requests(ask, 2), ForgetScripts(), Requests(ask, 2)])
    # Names that differ only in the middle, or only at the end.
    for pattern in ("org:{}:admin", "2001:db8::{}"):
        yield Scenario(
            [], [Requests(traffic.ask(Rate(3, 60), pattern.format(n))) for n in range(30)]
        )
    # Work that is put off until there is enough of it: for one user, and for many together.
    yield Scenario([Requests(asks[0], 520)], extra=True)
    users = [Requests(traffic.ask(Rate(3, 1), f"user{number}")) for number in range(110)]
    yield Scenario([*users, Pause(1)] * 3, extra=True)


def steps_stay_in_one_slot(history: History) -> Iterator[Finding]:
    for outcome in history.outcomes:
        yield from (Finding(problem, outcome) for problem in _problems(outcome.steps))


def users_are_spread(history: History) -> Iterator[Finding]:
    """One tag for everyone avoids CROSSSLOT, by putting all the load on one node."""
    users = {outcome.ask.user for outcome in history.outcomes}
    steps = [step for outcome in history.outcomes for step in outcome.steps]
    slots = {slot_of(key) for step in steps for key in _keys(step)}
    if len(users) >= 20 and 0 < len(slots) < MIN_SLOTS:
        yield Finding(
            f"the keys of {len(users)} users are in {count(len(slots), 'hash slot')}, where at "
            f"least {MIN_SLOTS} are due: one node would take all the load",
            history.outcomes[0],
        )


def _keys(step: Step) -> list[bytes]:
    return [key for command in [step.command, *step.queued] for key in keys_of(command)]


def _problems(steps: list[Step]) -> Iterator[str]:
    watched: list[bytes] = []
    for step in steps:
        name, keys = name_of(step.command), _keys(step)
        for call in step.scripted:
            if undeclared := [key for key in keys_of(call) if key not in keys]:
                yield f"a script uses {words(undeclared[:1])}, and may use only its KEYS"
        if name == "WATCH":
            watched += keys
        elif name == "EXEC":
            keys += watched
        if name in ("EXEC", "UNWATCH", "DISCARD"):
            watched = []
        slots = {slot_of(key): key for key in keys}
        if len(slots) > 1:
            places = [f"{words([key])} (slot {slot})" for slot, key in slots.items()]
            yield f"one {name} uses {places[0]} and {places[1]}, where one slot is allowed"


def keys_of(command: Command) -> list[bytes]:
    name = name_of(command)
    if name in SCRIPT_CALLS:
        return _counted(command[2:])
    if name in ("ZUNIONSTORE", "ZINTERSTORE", "ZDIFFSTORE"):
        return command[1:2] + _counted(command[2:])
    if name in ("ZUNION", "ZINTER", "ZDIFF", "ZINTERCARD", "SINTERCARD", "LMPOP", "ZMPOP"):
        return _counted(command[1:])
    return command[_KEYS.get(name, slice(1, 2))]


def _counted(args: list[bytes]) -> list[bytes]:
    return args[1 : 1 + int(args[0])] if args and args[0].isdigit() else []


def slot_of(key: bytes) -> int:
    """Only the part in the first braces counts, unless it is empty."""
    tag = re.match(rb"[^{]*\{([^}]+)\}", key)
    return crc_hqx(tag[1] if tag else key, 0) % 16384


_RULES = [steps_stay_in_one_slot, users_are_spread]
CLUSTER = Promise(cluster, (Search(cluster_scenarios, _RULES, needs_script_calls=True),))
