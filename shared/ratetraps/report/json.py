"""Verdicts as JSON. docs/commands.md and docs/audit.md describe the fields."""

import json
from typing import Any

from ratetraps.lab import Backend
from ratetraps.promises.registry import TITLES
from ratetraps.report.timeline import timeline
from ratetraps.search.verdict import Verdict


def fields(verdict: Verdict) -> dict[str, Any]:
    return {
        "name": verdict.name,
        "title": TITLES.get(verdict.name),
        "verdict": verdict.verdict,
        "detail": verdict.detail,
        "rule": verdict.finding and verdict.finding.rule,
        "example": verdict.example,
        "timeline": [line for _, line in timeline(verdict.trace)],
        "replay": verdict.replay,
    }


def audit_fields(verdict: Verdict, traps: list[int]) -> dict[str, Any]:
    excuses = {"waived": verdict.waived, "in_baseline": verdict.in_baseline}
    return fields(verdict) | excuses | {"traps": traps, "same_as": verdict.same_as}


def document(backend: Backend, **content: Any) -> str:
    return json.dumps({"backend": backend.name, **content}, indent=2)
