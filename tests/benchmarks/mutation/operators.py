"""One-line mutants of the sound limiters. Each operator is applied wherever it matches."""

import re
from dataclasses import dataclass
from pathlib import Path

SOUND = Path(__file__).parents[2] / "promises" / "sound"

# For each limiter, the expression that says how fast quota comes back.
REFILL = {
    "token_bucket": r"(?<=\+ )earned",
    "gcra": r"period / limit",
    "sliding_log": r"period \* 1000",
    "sliding_counter": r"(?<=\* )overlap",
}
TTL = r"(?:(?<=EXPIRE', KEYS\[1\], )|(?<='PX', )).*(?=\)$)"
FACTORS = [0.5, 0.9, 1.11, 2]

# A pattern, and what may take its place.
REPLACEMENTS = {
    r" < ": [" <= ", " > "],
    r" > ": [" >= ", " < "],
    r" >= ": [" > ", " == "],
    r" \+ ": [" - "],
    r" - ": [" + "],
    r" \* ": [" / "],
    r" / ": [" * "],
    r"math\.min": ["math.max"],
    r"math\.max": ["math.min"],
    r"math\.floor": ["math.ceil"],
    r"math\.ceil": ["math.floor"],
    r"(?<=[ (])0\b": ["1"],
    r"(?<=[-+] )1\b": ["0", "2"],
    r"(?<= )2(?= \*)": ["1"],
    r"\b1000\b": ["100"],
    r"\b1e6\b": ["1e3"],
    r"'PEXPIRE'": ["'EXPIRE'"],
    r"'EXPIRE'": ["'PEXPIRE'"],
    r"'PX'": ["'EX'"],
    r"time\[2\]|(?<=\+ )microseconds": ["0"],
    r"\{user\}": ["", "{user.lower()}"],
    r"\{\{\{user\}\}\}": ["{user}"],
    r"uuid\.uuid4\(\)\.hex": ['"request"'],
    r"(?<=now, )ARGV\[3\]": ["now"],
    TTL: [
        *(rf"math.ceil((\g<0>) * {factor})" for factor in [*FACTORS, 10]),
        r"math.min(\g<0>, 3600)",
        r"math.min(\g<0>, 3600000)",
    ],
}
# Lines that are put at the top of allow().
INSERTIONS = [
    *(f"limit = max(1, round(limit * {factor}))" for factor in FACTORS),
    *(f"period = max(1, round(period * {factor}))" for factor in FACTORS),
    "limit += 1",
    "limit = max(1, limit - 1)",
    "limit = min(limit, 50)",
    "limit = min(limit, 500)",
    "period = min(period, 86400)",
]


@dataclass(frozen=True)
class Mutant:
    name: str
    source: str


def all_mutants():
    return [mutant for limiter in REFILL for mutant in mutants_of(limiter)]


def original(limiter):
    return (SOUND / f"{limiter}.py").read_text()


def mutants_of(limiter):
    lines = original(limiter).splitlines()
    refill = {REFILL[limiter]: [rf"((\g<0>) * {factor})" for factor in FACTORS]}
    for index, line in enumerate(lines):
        if line.startswith("def allow"):
            changes = {text: f"{line}\n    {text}" for text in INSERTIONS}
        elif line.startswith(("local ", "if ", "redis.call", "    ")):
            changes = {new.strip(): new for new in variants(line, REPLACEMENTS | refill)}
            if line.startswith(("if ", "redis.call")):
                changes[f"without {line}"] = ""
        else:
            continue
        for description, new in changes.items():
            source = "\n".join([*lines[:index], new, *lines[index + 1 :], ""])
            yield Mutant(f"{limiter}:{index + 1} {description}", source)


def variants(line, replacements):
    for pattern, templates in replacements.items():
        for match in re.finditer(pattern, line):
            for template in templates:
                yield line[: match.start()] + match.expand(template) + line[match.end() :]
