"""Just enough of Redis to run the mutants, in memory and on a clock that the caller sets."""

import functools
import re

from lupa.lua51 import LuaRuntime

# As in Redis, a script's numbers reach a command as text, and an unknown global is an error.
PRELUDE = """
local execute = ...
local function text(value, ...)
    if value == nil then return end
    if type(value) == 'number' then value = string.format('%.17g', value) end
    return value, text(...)
end
redis = {call = function(...) return execute(text(...)) end}
setmetatable(_G, {__index = function(_, name) error('unknown global ' .. name) end})
"""


class RedisModel:
    """Has redis-py's `time`, `eval` and `register_script`. `now` is in microseconds."""

    def __init__(self, now):
        self.now = now
        self.values = {}
        self.expiries = {}  # in milliseconds
        self.lua = LuaRuntime()
        self.lua.execute(PRELUDE, self.execute)
        self.compile = functools.cache(
            lambda script: self.lua.eval(f"function(KEYS, ARGV) {script} end")
        )

    def time(self):
        return divmod(self.now, 1_000_000)

    def eval(self, script, key_count, *args):
        keys, values = args[:key_count], map(str, args[key_count:])
        if key_count > 1 and len({hash_tag(key) for key in keys}) > 1:
            raise ValueError("CROSSSLOT: a cluster would refuse these keys")
        for key in keys:
            self.drop_if_expired(key)
        return self.compile(script)(self.lua.table(*keys), self.lua.table(*values))

    def register_script(self, script):
        return lambda keys, args: self.eval(script, len(keys), *keys, *args)

    def size(self):
        """How many strings, hash fields and set members are stored."""
        for key in list(self.values):
            self.drop_if_expired(key)
        return sum(len(value) if isinstance(value, dict) else 1 for value in self.values.values())

    def drop_if_expired(self, key):
        if key in self.expiries and self.now // 1000 > self.expiries[key]:
            self.delete(key)

    def delete(self, key):
        self.values.pop(key, None)
        self.expiries.pop(key, None)

    def execute(self, command, *args):
        return getattr(self, f"do_{command.lower()}")(*args)

    def do_time(self):
        return self.lua.table(*map(str, self.time()))

    def do_get(self, key):
        return self.values.get(key, False)

    def do_mget(self, *keys):
        return self.lua.table(*map(self.do_get, keys))

    def do_set(self, key, value, unit, ttl):
        if int(ttl) <= 0:
            raise ValueError("invalid expire time in 'set' command")
        self.values[key] = value
        self.do_pexpire(key, int(ttl) * {"PX": 1, "EX": 1000}[unit])

    def do_incr(self, key):
        self.values[key] = str(int(self.values.get(key, 0)) + 1)

    def do_expire(self, key, seconds):
        self.do_pexpire(key, int(seconds) * 1000)

    def do_pexpire(self, key, milliseconds):
        if int(milliseconds) <= 0:
            self.delete(key)
        elif key in self.values:
            self.expiries[key] = self.now // 1000 + int(milliseconds)

    def do_hmget(self, key, *fields):
        stored = self.values.get(key, {})
        return self.lua.table(*(stored.get(field, False) for field in fields))

    def do_hset(self, key, *pairs):
        self.values.setdefault(key, {}).update(zip(pairs[::2], pairs[1::2], strict=True))

    # A sorted set is a dict from member to score, in the order of the scores.

    def do_zadd(self, key, score, member):
        scores = self.values.setdefault(key, {})
        scores.pop(member, None)
        in_order = not scores or float(score) >= next(reversed(scores.values()))
        scores[member] = float(score)
        if not in_order:
            self.values[key] = dict(sorted(scores.items(), key=lambda item: item[1]))

    def do_zcard(self, key):
        return len(self.values.get(key, {}))

    def do_zremrangebyscore(self, key, lowest, highest):
        assert lowest == "-inf"
        scores = self.values.get(key, {})
        while scores and scores[first := next(iter(scores))] <= float(highest):
            del scores[first]
        if not scores:
            self.delete(key)


def hash_tag(key):
    match = re.search(r"\{(.*?)\}", key)
    return (match and match[1]) or key
