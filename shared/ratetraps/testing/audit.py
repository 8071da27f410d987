"""The audit as an assertion. It needs no plugin and no fixture."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ratetraps.audit.audit import Audit
from ratetraps.audit.settings import App, Command
from ratetraps.lab import choose_backend
from ratetraps.report import text
from ratetraps.search.workers import ParallelLab
from ratetraps.subject.route import Route


def assert_keeps_promises(
    path: str | Path | None = None,
    *,
    app: str | Path | None = None,
    run: str | None = None,
    limit: int | Sequence[int] | None = None,
    period: float | Sequence[float] | None = None,
    waive: Sequence[str] = (),
    backend: str | None = None,
    **app_options: Any,
) -> None:
    """Fail, with timelines, unless a limiter keeps each promise that is not waived.

    `path` is the limiter's file or, with `app` or `run`, the route to request. `app_options` are
    `method`, `headers`, `body`, `user_header`, `request`, `proxy`, `refused` and `redis_env`, as
    for `ratetraps audit`.
    """
    __tracebackhide__ = True
    target: Path | App
    if not isinstance(app, str | Path | None):
        raise TypeError('each server imports the app itself, so name it: app="module:attribute"')
    if bool(app) != bool(run):
        redis_env = app_options.pop("redis_env", App.redis_env)
        request = app_options.pop("request", None)
        route = Route(str(path or "/"), request_file=request and Path(request), **app_options)
        target = Command(run, route, redis_env) if run else App(str(app), route, redis_env)
    elif path is None or app or app_options:
        raise TypeError("give the path of a file, or an app with its options")
    else:
        target = Path(path)
    audit = Audit(target, limit, period, waive)
    with ParallelLab(choose_backend(backend)) as lab:
        verdicts = list(audit.run(lab))
    for verdict in verdicts:
        if verdict.waived and verdict.verdict == "kept":
            warnings.warn(text.needless_waiver(verdict), stacklevel=2)
    if failures := [v for v in verdicts if v.verdict != "kept" and not v.waived]:
        heading = f"{run or app or path} does not keep: {', '.join(v.name for v in failures)}"
        raise AssertionError("\n\n".join([heading, *map(text.failure, failures)]))
