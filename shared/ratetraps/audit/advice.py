"""How much harm a finding does, and what to change. The texts are in advice.toml.

This comes after the verdict and never changes it.
"""

import math
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ratetraps.audit.method import ALL_PROMISES
from ratetraps.audit.survey import Survey
from ratetraps.course.causes import REDIS_FAILS
from ratetraps.lab.redis.rewrite import script_of
from ratetraps.lab.trace import duration
from ratetraps.search.verdict import Verdict

_TEXTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


class Advice(NamedTuple):
    harm: str  # high, medium or low
    text: str


def advice_for(verdict: Verdict, survey: Survey | None) -> Advice | None:
    """For a broken promise. With the survey of an app, it may name a middleware's setting."""
    if verdict.verdict != "broken":
        return None
    entry = _entry(verdict)
    if verdict.error and verdict.name not in {*REDIS_FAILS, "restart"}:
        return Advice(entry["harm"], "Fix the error that made the request fail.")
    if survey and (doubt := _doubt_about_the_period(verdict, survey)):
        return Advice(entry["harm"], f"{doubt} {entry['text']}")
    middleware = _middleware(survey) if survey else {}
    if setting := middleware.get(verdict.name):
        return Advice(entry["harm"], f"{entry['text']} In {middleware['name']}, {setting}.")
    return Advice(entry["harm"], entry["text"])


def worst_first(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The broken ones by their harm, then the unknown ones, and then the kept ones."""
    verdicts = list(verdicts)
    broken = sorted((v for v in verdicts if v.verdict == "broken"), key=_rank)
    return broken + [v for state in ("unknown", "kept") for v in verdicts if v.verdict == state]


def _entry(verdict: Verdict) -> dict[str, str]:
    """A promise that has no entry in advice.toml gets its goal as the advice."""
    entries = {(entry["promise"], entry.get("when")): entry for entry in _TEXTS["advice"]}
    words = verdict.finding.baseline_name.split() if verdict.finding else []
    fitting = (entries[key] for word in [*words, None] if (key := (verdict.name, word)) in entries)
    return next(fitting, {"harm": "low", "text": ALL_PROMISES[verdict.name].goal})


def _rank(verdict: Verdict) -> int:
    entries, entry = _TEXTS["advice"], _entry(verdict)
    return int(entries.index(entry)) if entry in entries else len(entries)


def _doubt_about_the_period(verdict: Verdict, survey: Survey) -> str:
    """A sound limiter breaks these promises if the audit was given the wrong period."""
    if not (outcome := verdict.finding and verdict.finding.outcome) or outcome.request.stacked:
        return ""
    rate, seconds = outcome.rate, survey.key_seconds
    is_longer = verdict.name in ("steady", "share") and rate.full_rest < seconds < math.inf
    if is_longer or (verdict.name == "idle" and seconds < 0.9 * rate.period):
        given, seen = duration(rate.period), duration(round(seconds, 1))
        return f"First check --period: you gave {given}, but the key lives for about {seen}."
    return ""


def _middleware(survey: Survey) -> dict[str, str]:
    steps = [step for outcome in survey.outcomes[:2] for step in outcome.steps]
    commands = [command for step in steps for command in [step.command, *step.queued]]
    sent = b"\n".join(b" ".join([*command, script_of(command) or b""]) for command in commands)
    return next((m for m in _TEXTS["middleware"] if re.search(m["sign"].encode(), sent)), {})
