"""A web app as the subject. Its limiter is asked by an HTTP request, and answers with a status."""

import sys
from dataclasses import dataclass, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ratetraps.lab import Call, CannotJudge, Lab, Program
from ratetraps.protocol import App, HttpRequest
from ratetraps.subject.decision import retry_after_header
from ratetraps.subject.driver import Request, ServerDriver, user_words
from ratetraps.subject.file import Source, Subject
from ratetraps.subject.rate import Rate
from ratetraps.subject.route import Route


@dataclass(frozen=True, kw_only=True)
class AppDriver(ServerDriver):
    route: Route

    def start(self, user: str, rate: Rate | None = None) -> Request:
        return self.send(user_words(user), self.route.request(user))

    def send(self, who: str, request: HttpRequest) -> Request:
        """A 5xx arrives as an error. Any status but the refusal shows that the limiter let the
        request through, even the 401 of a wrong password."""

        def admits(call: Call) -> bool:
            return bool(call.value["status"] != self.route.refused)

        def outcome(call: Call) -> str:
            if call.error:
                return f"{who} gets an error"
            self.lab.trace.answer(who, admits(call))
            if admits(call):
                return f"{who} is admitted: {call.value['status']}"
            refusal = f"{who} is refused: {self.route.refused}"
            told = retry_after_header(call.value)
            return f"{refusal}, Retry-After {told}" if told else refusal

        return Request(self.server, self.server.start("request", request, outcome=outcome), admits)


@dataclass(frozen=True, kw_only=True)
class AppSubject(Subject):
    route: Route

    def server(self, *args: Any, **options: Any) -> AppDriver:
        return AppDriver(**vars(super().server(*args, **options)), route=self.route)


@dataclass(frozen=True, kw_only=True)
class AppSource(Source):
    route: Route

    @classmethod
    def find(cls, name: str, route: Route, redis_env: str, limit: int, period: int) -> "AppSource":
        """`name` is module:attribute, file.py:attribute, or the path of a Node module."""
        module, _, attribute = name.rpartition(":")
        if module.endswith(".py"):
            path = folder = Path(module).absolute()
            while ((folder := folder.parent) / "__init__.py").exists():
                pass
            module = ".".join(path.relative_to(folder).with_suffix("").parts)
        else:
            path, folder = _find_module(module) if module else Path(name), Path.cwd()
        program = Program.read(path, "request")
        if program.is_node == bool(module) or (module and not attribute):
            raise CannotJudge(f"name the app as module:attribute or as app.mjs, not as {name}")
        app: App = {"name": f"{module}:{attribute}", "folder": str(folder), "redis_env": redis_env}
        return cls(replace(program, app=app), (), limit, period, route=route)

    def load(self, lab: Lab) -> AppSubject:
        subject = AppSubject(lab, self.program, self.limit, self.period, route=self.route)
        if not lab.has_preloaded(self.program):
            # A framework imports much of itself only when the first request comes.
            lab.begin(recording=False)
            driver = subject.server()
            driver.start("ana")
            driver.server.finish()
            lab.preload(driver.notify("", "imports").value or [])
        lab.begin()
        return subject


def _find_module(name: str) -> Path:
    """As `import` would from the current folder, but without running any of it."""
    folders, origin = [str(Path.cwd()), *sys.path], None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        origin = spec.origin if spec else None
        folders = list(spec.submodule_search_locations or []) if spec else []
    if not origin:
        raise CannotJudge(f"cannot find the module {name} from {Path.cwd()}")
    return Path(origin)
