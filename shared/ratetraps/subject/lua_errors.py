"""Explains an error reply that the limiter brought on itself, for someone who is new to Lua."""

import re

from ratetraps.lab import Program
from ratetraps.lab.redis.proxy import Step
from ratetraps.lab.redis.resp import name_of
from ratetraps.lab.redis.rewrite import script_of

_ADVICE = {
    r"near '!'": "Lua writes != as ~=",
    r"near '(#|elif|:|/|{)'": "Lua has `if .. then .. elseif .. end`, and -- comments",
    r"near '[&|?]'|symbol near '='": "Lua has ==, `and` and `or`, and no ===, &&, || or ??",
    r"'=' expected near '\w+'": "Lua has `local` for const and let",
    r"global variable '(True|False|None|null|undefined)'": "Lua has true, false and nil",
    r"global variable 'print'|redis.log\(\) takes": (
        "redis.log(redis.LOG_NOTICE, x) shows x in the timeline"
    ),
    r"global variable '(min|max|floor|ceil|Math)'": "these are math.min, math.max and so on",
    r"readonly table|create global|set global": "put `local` before a new variable",
    r"compare \w+ with string|compare string": "ARGV and replies are strings: use tonumber()",
    r"a boolean value|with boolean|compare boolean": "a missing value is false in Lua, not nil",
    r"a nil value|with nil|compare nil": "KEYS, ARGV and tables count from 1, and end in nil",
    r"must be strings or integers": "an argument is nil or false. KEYS and ARGV count from 1",
}


def explain(step: Step, program: Program) -> str | None:
    """None unless Redis rejected the step. A fault or a forgotten script is no mistake."""
    replies = step.reply if isinstance(step.reply, list) else [step.reply]
    error = next((str(reply) for reply in replies if isinstance(reply, Exception)), "")
    if not error.startswith(("ERR", "WRONGTYPE")):
        return None
    name, script = name_of(step.command), script_of(step.command)
    if script is None:
        return f"Redis rejects {name}: {error}"
    if name != "SCRIPT" and not b"".join(step.command[2:3]).isdigit():
        return "the argument after the script must be the number of keys"

    number = re.search(r'(?:user_script|"<python>"\]):(\d+)', error)
    message = re.sub(r"(?s)^ERR (.*?:\d+: )?| script: \w{40}.*|\s*stack traceback.*", "", error)
    advice = [text for pattern, text in _ADVICE.items() if re.search(pattern, message)]
    place = _place(program, script, int(number[1])) if number else program.path.name
    return ". ".join([f"{place}: the script fails: {message}", *(f"Hint: {a}" for a in advice[:1])])


def _place(program: Program, script: bytes, number: int) -> str:
    """The file's own line, if the script stands in it as written."""
    source = program.source.replace(b"\r\n", b"\n")
    if (start := source.find(script)) < 0:
        return f"{program.path.name}, line {number} of its script"
    before = source.count(b"\n", 0, start)
    return f"{program.path.name}, line {before + number}"
