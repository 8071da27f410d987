"""A file of accepted findings. With it, an audit fails only on a finding that is new.

It is JSON, and lists the kinds of finding under each promise. A kind is the broken rule, with the
fault or the disguise that showed it. So it stays the same from one run to the next.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ratetraps.course.exercise import CourseError
from ratetraps.search.verdict import Verdict

Baseline = Mapping[str, Collection[str]]


def kinds_of(verdict: Verdict) -> list[str]:
    if verdict.verdict == "unknown":
        return ["unknown"]
    return sorted(
        verdict.baseline_names or ([verdict.finding.baseline_name] if verdict.finding else [])
    )


def read(path: Path) -> Baseline | None:
    """None if the file is missing."""
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return None
    except ValueError:
        content = None
    match content:
        case {"format": 1, "accepted": dict(accepted)}:
            lists = [kinds for kinds in accepted.values() if isinstance(kinds, list)]
            if len(lists) == len(accepted) and all(isinstance(k, str) for ks in lists for k in ks):
                return accepted
    raise CourseError(
        f"{path} is not a baseline. To write a new one, name a file that does not exist"
    )


def document(verdicts: Iterable[Verdict]) -> bytes:
    accepted = {v.name: kinds_of(v) for v in verdicts if v.verdict != "kept" and not v.waived}
    text = json.dumps({"format": 1, "accepted": accepted}, indent=2, sort_keys=True)
    return f"{text}\n".encode()


def no_longer_found(baseline: Baseline, verdicts: Iterable[Verdict]) -> list[str]:
    """The promises that are kept, although the baseline accepts a finding for them."""
    return [v.name for v in verdicts if v.verdict == "kept" and baseline.get(v.name)]
