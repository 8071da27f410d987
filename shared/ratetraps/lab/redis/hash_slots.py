"""Which keys a command uses, and which of Redis Cluster's hash slots a key is in."""

import re
from binascii import crc_hqx

from ratetraps.lab.redis.resp import Command, name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS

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
