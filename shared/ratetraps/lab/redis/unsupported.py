"""Commands that the lab cannot run. They rule out a verdict, and never count against the file."""

import re

from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.redis.resp import Command, name_of
from ratetraps.lab.trace import words

# These read Redis's own clock in ways that clock.lua does not follow.
OFF_CLOCK = {
    *("HEXPIRE", "HPEXPIRE", "HEXPIREAT", "HPEXPIREAT", "HSETEX", "HGETEX"),
    *("MSETEX", "INCREX", "GCRA", "RESTORE"),
}
# What is real, but is not in every Redis that the lab runs on: a command, a COMMAND:OPTION, or the
# prefix of a module. Any other command that Redis does not know is taken to be misspelt.
NEWER = {
    *("HTTL", "HPTTL", "HEXPIRETIME", "HPEXPIRETIME", "HPERSIST", "HGETDEL"),
    *("DELEX", "DELIFEQ", "DIGEST", "XDELEX", "XACKDEL", "VADD", "VSIM", "VREM", "VCARD"),
    *("SET:IFEQ", "SET:IFNE", "SET:IFDEQ", "SET:IFDNE", "HSCAN:NOVALUES", "ZSCAN:NOSCORES"),
    *("ZRANK:WITHSCORE", "ZREVRANK:WITHSCORE", "BITOP:DIFF", "BITOP:DIFF1", "BITOP:ANDOR"),
    *("BITOP:ONE", "XADD:KEEPREF", "XADD:DELREF", "XADD:ACKED"),
    *("XTRIM:KEEPREF", "XTRIM:DELREF", "XTRIM:ACKED"),
    *("CL.THROTTLE", "BF.", "CF.", "CMS.", "TOPK.", "TDIGEST.", "TS.", "JSON.", "FT."),
}

_ADVICE = {
    r"BL\w+|BR\w+|BZ\w+|[PS]?SUBSCRIBE|MONITOR|WAIT|WAITAOF|XREAD(GROUP)? BLOCK": (
        "it blocks inside Redis. Poll, with a sleep between tries"
    ),
    r"P?SYNC|SHUTDOWN|REPLICAOF|SLAVEOF|MIGRATE|DEBUG|ACL|MODULE|SAVE|BG\w+|MOVE|SWAPDB"
    r"|CONFIG SET|SCRIPT DEBUG|CLIENT (PAUSE|KILL|REPLY|TRACKING)": (
        "it would change the Redis that later tests use. Leave it out of the limiter"
    ),
    "SENTINEL": ("it has one plain Redis. Build a plain client from the url in `connect(url)`"),
    "|".join(OFF_CLOCK): (
        "it reads Redis's own clock. Expire whole keys, or keep the deadlines in a sorted set"
    ),
}
_FORBIDDEN = re.compile(rf"({'|'.join(_ADVICE)})\b")
_FAKE_LACKS = re.compile(
    r"(?i:unknown command ['`](cluster|latency|memory|object|read\w+|role|slowlog|xsetid)\b.)"
    r"|global variable '(cmsgpack|struct)'|near '#'"
    r"|attempt to call field '(set_repl|acl_check_cmd)'|field 'REDIS_VERSION\w*'"
)


def check_command(command: Command) -> None:
    if forbidden := _FORBIDDEN.match(b" ".join(command[:2])[:40].decode("latin-1").upper()):
        raise _cannot_run(forbidden[0])
    if (name := name_of(command)) in ("XREAD", "XREADGROUP") and _has_block_option(command):
        raise _cannot_run(f"{name} BLOCK")


def _has_block_option(stream_read: Command) -> bool:
    """A group, a consumer or a stream may also be named "block"."""
    options = [word.upper() for word in stream_read[1:]]
    while options and options[0] not in (b"BLOCK", b"STREAMS"):
        del options[: 3 if options[0] == b"GROUP" else 1]
    return options[:1] == [b"BLOCK"]


def check_error(command: Command, reply: str, backend: str) -> None:
    """Look at a reply that may hold an error which another Redis would not have given."""
    if in_script := re.search(r"ratetraps cannot run \((\S+)\)", reply):  # from clock.lua
        raise _cannot_run(in_script[1])
    if re.match(r"-ERR (unknown|syntax|wrong number)", reply):
        name = name_of(command)
        options = [f"{name}:{words([argument]).upper()}" for argument in command[1:]]
        for feature in [name, name.partition(".")[0] + ".", *options]:
            if feature in NEWER:
                raise _cannot_run(name if feature.endswith(".") else feature)
    if backend == "fake" and (lack := _FAKE_LACKS.search(reply)):
        raise CannotJudge(
            f"fakeredis cannot run this ({lack[0]}): "
            "use a real Redis, with --backend local or --backend docker"
        )


def _cannot_run(feature: str) -> CannotJudge:
    advice = next(
        (text for pattern, text in _ADVICE.items() if re.fullmatch(pattern, feature)),
        "its Redis is too old, or lacks that module. Do the same in a Lua script, or put a Redis "
        "that has it on PATH and use --backend local",
    )
    return CannotJudge(f"the lab cannot run {feature.replace(':', ' ')}: {advice}")
