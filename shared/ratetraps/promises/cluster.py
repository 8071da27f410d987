"""The promise about Redis Cluster, judged from the commands that a single Redis sees."""

import re
from binascii import crc_hqx

from ratetraps.lab import Lab
from ratetraps.lab.redis.proxy import Step
from ratetraps.lab.redis.resp import Command, name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS
from ratetraps.lab.trace import words
from ratetraps.promises.broken import Broken
from ratetraps.promises.rate import Rate
from ratetraps.promises.subject import Subject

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
    """Every command, transaction and script stays in one hash slot, with its keys declared."""
    rate = impl.rate(Rate(3, 60))
    for user in lab.each(["ana", "ben"]):  # two keys could share a slot by chance
        a = impl.server(rate)
        for period, requests in [(0, rate.limit + 1), (1.5, 2), (4, 1)]:
            lab.wait_until(period * rate.period)
            for _ in range(requests):
                request = a.start(user)
                request.finish()
                _check(request.call.steps)
    return "each step stays in one hash slot, with its keys declared"


def _check(steps: list[Step]) -> None:
    watched: list[bytes] = []
    for step in steps:
        name = name_of(step.command)
        keys = [key for command in [step.command, *step.queued] for key in keys_of(command)]
        for call in step.scripted:
            if undeclared := [key for key in keys_of(call) if key not in keys]:
                raise Broken(f"a script uses {words(undeclared[:1])}, which is not in its KEYS")
        if name == "WATCH":
            watched += keys
        elif name == "EXEC":
            keys += watched
        if name in ("EXEC", "UNWATCH", "DISCARD"):
            watched = []
        slots = {slot_of(key): key for key in keys}
        if len(slots) > 1:
            places = [f"{words([key])} (slot {slot})" for slot, key in slots.items()]
            raise Broken(f"one {name} uses {places[0]} and {places[1]}")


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
