"""The Lua in lua/, the commands that call it, and the names of the keys that it works on."""

import hashlib
from pathlib import Path
from typing import Any, cast

import hiredis

SOURCES: dict[bytes, bytes] = {}  # by SHA, for when Redis has forgotten one


def _script(*files: str, ending: str = "") -> bytes:
    parts = [(Path(__file__).parent / f"lua/{name}.lua").read_bytes() for name in files]
    body = b"".join(parts) + ending.encode()
    sha = hashlib.sha1(body, usedforsecurity=False).hexdigest().encode()
    SOURCES[sha] = body
    return sha


# Each algorithm, and the files that it needs.
_FILES = {
    name: [name] for name in ("token_bucket", "fixed_window", "sliding_counter", "sliding_log")
}
_FILES["leaky_bucket"] = ["token_bucket", "leaky_bucket"]

# One rule is the common case, and a script with nothing else in it saves Redis a third of its time.
_CHARGE_ONE_RULE = """
local state, fits = %s(KEYS[1], 'charge', unpack(ARGV))
return {now, fits and 1 or 0, state}
"""
ONE_RULE = {
    name: _script("clock", *files, ending=_CHARGE_ONE_RULE % name) for name, files in _FILES.items()
}
ALL_OR_NOTHING = _script("clock", *_FILES, "all_or_nothing")
REFUND = _script("clock", "token_bucket", "refund")
TAKE_SLOT = _script("take_slot")
RENEW_SLOTS = _script("renew_slots")


def pack(*words: bytes | int) -> bytes:
    """A command as it is sent."""
    return cast(bytes, hiredis.pack_command(cast(Any, words)))


def with_source(command: bytes) -> bytes:
    """The EVAL for an EVALSHA. It runs and loads the script in one step, so that Redis cannot
    forget it in between."""
    reader = hiredis.Reader()
    reader.feed(command)
    _, sha, *rest = reader.gets()
    return pack(b"EVAL", SOURCES[sha], *rest)


def hash_tag(user: str) -> bytes:
    """`{rt:ana}`, so that all of a user's keys share a cluster slot.

    Any text is safe here. The tag cannot be empty, wherever a brace in the name ends it, and what
    follows has no brace, so two users never share a key. A long name is hashed, to bound the key.
    """
    if not isinstance(user, str):
        raise TypeError(f"the user must be a str, not {type(user).__name__}")
    name = user.encode("utf-8", "surrogatepass")
    if len(name) > 128:
        return b"{rt#%s}" % hashlib.sha256(name).hexdigest().encode()
    return b"{rt:%s}" % name
