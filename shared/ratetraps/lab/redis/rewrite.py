"""Puts a server's commands on the lab's clock, and hides that in the replies. No I/O here.

The rules about time are written once, in clock.lua. A script gets it as a prelude, and a plain
command that involves time is sent as a script of one call.
"""

import hashlib
import re
from functools import cache
from pathlib import Path

from ratetraps.lab.redis.resp import Command, name_of
from ratetraps.lab.redis.unsupported import NEWER, OFF_CLOCK

CALL_LOG = "ratetraps:calls"
SCRIPT_OUTPUT = b"redis.log"  # in that log, in place of the name of a command
SCRIPT_CALLS = {"EVAL", "EVAL_RO", "EVALSHA", "EVALSHA_RO", "FCALL", "FCALL_RO"}
_ON_CLOCK = {
    *("TIME", "TTL", "PTTL", "EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT"),
    *("SET", "SETEX", "PSETEX", "GETEX", "XADD", "SELECT", "INFO", "KEYS", "SCAN"),
}

_LINES = [line.strip() for line in Path(__file__).with_name("clock.lua").read_text().splitlines()]
_PRELUDE = (
    " ".join(line for line in _LINES if not line.startswith("--"))
    .replace("@CALL_LOG@", CALL_LOG)
    .replace("@SCRIPT_OUTPUT@", SCRIPT_OUTPUT.decode())
    .replace("@OFF_CLOCK@", f" {' '.join(sorted(OFF_CLOCK))} ")
    .replace("@NEWER@", f" {' '.join(sorted(NEWER))} ")
    .encode()
)
_SCRIPT = _PRELUDE + b" ratetraps.begin(ARGV); "
_LIBRARY = _PRELUDE + b" ratetraps.library(false); "
# In Valkey's Lua, `server` is a second name for `redis`. In Redis, using that name is an error.
_VALKEY_SCRIPT = _SCRIPT + b"local server = redis; "
_VALKEY_LIBRARY = _PRELUDE + b" ratetraps.library(true); local server = redis; "
_ONE_CALL = _SCRIPT + b"return redis.pcall(unpack(ARGV))"

# A script's SHA with the prelude, by its SHA without, and the reverse. Whether a script is loaded
# is still for Redis to say.
_lab_sha: dict[tuple[bytes, bool], bytes] = {}  # the key also says whether it is for Valkey
_own_sha: dict[bytes, bytes] = {}
_bodies: dict[bytes, bytes] = {}


def rewrite(command: Command, now: int, seed: int, calls_to_log: int, is_valkey: bool) -> Command:
    """What Redis is sent in place of `command`."""
    name, (verb, *args) = name_of(command), command
    if name in _ON_CLOCK:
        return [b"EVAL", _ONE_CALL, b"0", *command, b"%d 0 0" % now]
    if len(args) < 2:
        return command
    if name in SCRIPT_CALLS:
        if name.startswith("EVALSHA"):
            args[0] = _lab_sha.get((args[0].lower(), is_valkey), args[0])
        elif name.startswith("EVAL"):
            args[0] = _script(args[0], is_valkey)
        # With too few keys, the extra argument would count as one and hide Redis's error.
        if args[1].isdigit() and int(args[1]) <= len(args) - 2:
            args.append(b"%d %d %d" % (now, seed, calls_to_log))
        return [verb, *args]
    match name, args[0].upper():
        case "SCRIPT", b"LOAD":
            args[1] = _script(args[1], is_valkey)
        case "SCRIPT", b"EXISTS":
            args[1:] = [_lab_sha.get((sha.lower(), is_valkey), sha) for sha in args[1:]]
        case "FUNCTION", b"LOAD":
            args[-1] = _after_shebang(_VALKEY_LIBRARY if is_valkey else _LIBRARY, args[-1])
    return [verb, *args]


def restore(reply: bytes) -> bytes:
    """The reply as the server would have had it: its own SHAs, and true lines in errors."""
    reply = re.sub(rb"[0-9a-f]{40}", lambda sha: _own_sha.get(sha[0], sha[0]), reply)
    return re.sub(
        rb" <<(?:@?user_\w+:(\d+): )?>>( script: \S+ on @user_\w+:)(\d+)",
        lambda error: error[2] + (error[1] or error[3]),
        reply,
    )


def script_of(command: Command) -> bytes | None:
    """The text of the script that `command` runs or loads."""
    match name_of(command), command[1:]:
        case ("EVAL" | "EVAL_RO", [body, *_]) | ("SCRIPT", [_, body]):
            return body
        case "EVALSHA" | "EVALSHA_RO", [sha, *_]:
            return _bodies.get(sha)
    return None


def remember_script(command: Command) -> None:
    """For a command that reaches Redis unchanged, so that `script_of` knows its script by SHA."""
    if body := script_of(command):
        _bodies[sha_of(body)] = body


@cache
def sha_of(script: bytes) -> bytes:
    return hashlib.sha1(script).hexdigest().encode()


@cache
def _script(body: bytes, is_valkey: bool) -> bytes:
    script = _after_shebang(_VALKEY_SCRIPT if is_valkey else _SCRIPT, body)
    own, lab = sha_of(body), sha_of(script)
    _lab_sha[own, is_valkey], _own_sha[lab], _bodies[own] = lab, own, body
    return script


def _after_shebang(prelude: bytes, body: bytes) -> bytes:
    start = body.find(b"\n") + 1 if body.startswith(b"#!") else 0
    return body[:start] + prelude + body[start:]
