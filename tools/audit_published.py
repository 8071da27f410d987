"""Audits each adapter and app in examples/published, and rewrites the results in the docs.

    npm install --prefix examples --no-package-lock
    python tools/audit_published.py [NAME...]

It stops, and writes nothing, when the findings are not those that the page explains. With the
names of some adapters, such as limits_fixed_window, it only prints their rows.
"""

import json
import re
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import App
from ratetraps.lab import choose_backend
from ratetraps.search.verdict import Verdict
from ratetraps.search.workers import ParallelLab
from ratetraps.subject.route import Route

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/published-limiters.md"
ADAPTERS = sorted(path for path in (ROOT / "examples/published").iterdir() if path.is_file())
BLOCK = re.compile(r"(<!-- audits -->\n).*?(<!-- end audits -->)", re.DOTALL)

# The name of an adapter, or of an app, starts with one of these.
LIBRARIES = {
    "flexible": "rate-limiter-flexible",
    "limits": "limits",
    "pyrate": "pyrate-limiter",
    "throttled": "throttled-py",
}
MIDDLEWARES = {
    "django": "django-ratelimit",
    "drf": "djangorestframework",
    "express": "express-rate-limit",
    "fastify": "@fastify/rate-limit",
    "flask": "Flask-Limiter",
    "slowapi": "slowapi",
}
FROM_NPM = {"rate-limiter-flexible", "express-rate-limit", "@fastify/rate-limit"}
# Each broken promise is in one of these groups, and has a line on the page.
LEFT_TO_CALLER = {"outage", "stall", "lost-reply", "alert", "failover"}
LEFT_TO_KEY_FUNCTION = {"flask_limiter_app", "slowapi_app"}  # these leave `address` too
CHOICES = {
    "django_ratelimit_app": {"edge", "idle"},
    "drf_app": {"race", "address"},
    "express_app": {"edge"},
    "fastify_app": {"edge"},
    "flask_limiter_app": {"edge"},
    "flexible_fixed_window": {"edge"},
    "limits_fixed_window": {"edge"},
    "pyrate_fixed_window": {"edge", "crash", "skew"},
    "pyrate_gcra": {"skew"},
    "pyrate_sliding_window_log": {"crash", "skew"},
    "pyrate_token_bucket": {"skew"},
    "slowapi_app": {"edge"},
    "throttled_fixed_window": {"edge"},
}
FAULTS = {
    "django_ratelimit_app": {"skew"},
    "drf_app": {"skew"},
    "express_app": {"restart"},
    "limits_moving_window": {"skew"},
    "limits_sliding_window_counter": {"steady", "share"},
    "pyrate_fixed_window": {"race", "restart", "idle"},
    "pyrate_gcra": {"race"},
    "pyrate_sliding_window_log": {"race", "restart"},
    "pyrate_token_bucket": {"race"},
    "throttled_fixed_window": {"crash", "skew"},
    "throttled_leaking_bucket": {"edge", "crash", "expiry", "share", "retune"},
    "throttled_sliding_window": {"skew", "cluster"},
    "throttled_token_bucket": {"edge", "share"},
}


def is_app(path: Path) -> bool:
    return path.stem.endswith("_app")


def audit_of(path: Path) -> Audit:
    if not is_app(path):
        return Audit(path)
    route = Route(refused=403 if path.stem == "django_ratelimit_app" else 429)
    return Audit(App(f"{path}:app" if path.suffix == ".py" else str(path), route), 5, 60)


def release(package: str) -> str:
    manifest = ROOT / "examples/node_modules" / package / "package.json"
    return str(json.loads(manifest.read_text(encoding="utf-8"))["version"])


def releases(packages: Iterable[str]) -> str:
    return ", ".join(f"{p} {release(p) if p in FROM_NPM else version(p)}" for p in packages)


def row(path: Path, verdicts: list[Verdict]) -> str:
    faults, choices = FAULTS.get(path.stem, set()), CHOICES.get(path.stem, set())
    left = LEFT_TO_CALLER | ({"address"} if path.stem in LEFT_TO_KEY_FUNCTION else set())
    listed = [found for found in verdicts if found.same_as not in faults]
    for found in listed:
        due = "broken" if found.name in faults | choices else "kept"
        if found.verdict != due and not (found.verdict == "broken" and found.name in left):
            raise SystemExit(f"{path.name}: {found.name} is {found.verdict}: {found.detail}")

    broken = [found.name for found in listed if found.verdict == "broken"]
    groups = (
        ", ".join(f"`{name}`" for name in broken if name in group)
        for group in (faults, choices, left)
    )
    kept = f"{sum(found.verdict == 'kept' for found in verdicts)} of {len(verdicts)}"
    prefix, _, algorithm = path.stem.partition("_")
    link = f"../examples/published/{path.name}"
    if is_app(path):
        return cells([f"[{MIDDLEWARES[prefix]}]({link})", kept, *groups])
    return cells([LIBRARIES[prefix], f"[{algorithm.replace('_', ' ')}]({link})", kept, *groups])


def cells(texts: Iterable[str]) -> str:
    return f"| {' | '.join(texts)} |"


def write_page(verdicts: dict[Path, list[Verdict]]) -> None:
    columns = ["kept", "faults", "by design", "left to the caller"]
    lines = [
        f"Versions: {releases([*MIDDLEWARES.values(), *LIBRARIES.values()])}.",
        f"Clients: redis-py {version('redis')}, ioredis {release('ioredis')}, "
        f"node-redis {release('redis')}.",
        "",
        cells(["middleware", *columns]),
        "|---|--:|---|---|---|",
        *(row(path, found) for path, found in verdicts.items() if is_app(path)),
        "",
        cells(["library", "algorithm", *columns]),
        "|---|---|--:|---|---|---|",
        *(row(path, found) for path, found in verdicts.items() if not is_app(path)),
    ]
    text = BLOCK.sub(lambda b: b[1] + "\n".join([*lines, b[2]]), PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    with ParallelLab(choose_backend()) as lab:
        by_name = {path.stem: path for path in ADAPTERS}
        if unknown := set(sys.argv[1:]) - by_name.keys():
            raise SystemExit(
                f"there is no adapter {min(unknown)}: give any of {', '.join(by_name)}"
            )
        for path in map(by_name.__getitem__, sys.argv[1:]):
            print(row(path, list(audit_of(path).run(lab))))
        if not sys.argv[1:]:
            write_page({path: list(audit_of(path).run(lab)) for path in ADAPTERS})
