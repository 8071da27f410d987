"""A web app as the subject. Its limiter is asked by an HTTP request, and answers with a status."""

import sys
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from ratetraps.lab import Call, CannotJudge, Lab, Program
from ratetraps.lab.clock import START
from ratetraps.protocol import SECOND, App, HttpRequest, HttpResponse
from ratetraps.subject.broken import OtherStatus, Raised
from ratetraps.subject.driver import PendingRequest, ServerDriver, user_words
from ratetraps.subject.file import Source, Subject
from ratetraps.subject.headers import retry_after_header, told_by
from ratetraps.subject.profile import Profile
from ratetraps.subject.rate import Rate
from ratetraps.subject.route import Route


def is_admitted(status: int, route: Route, profile: Profile, call: int = 0) -> bool:
    """The app's usual status shows that the limiter let the request through. That may even be the
    401 of a wrong password. Until the usual status is known, it is any but the refusal."""
    if status >= 500 and status != route.refused:
        raise Raised(f"the app answers {status}", at=call)
    if profile.statuses and status not in {*profile.statuses, route.refused}:
        usual = " or ".join(map(str, sorted(profile.statuses)))
        raise OtherStatus(f"the app answers {status}, and not its usual {usual}", at=call)
    return status != route.refused


def answer_words(who: str, admitted: bool, response: HttpResponse) -> str:
    wait = "" if admitted else retry_after_header(response)
    parts = [response["status"], wait and f"Retry-After {wait}", *told_by(response)[:1]]
    details = ", ".join(str(part) for part in parts if part)
    return f"{who} is {'admitted' if admitted else 'refused'}: {details}"


@dataclass(frozen=True, kw_only=True)
class AppDriver(ServerDriver):
    route: Route
    profile: Profile

    def start(self, user: str, rate: Rate | None = None) -> PendingRequest:
        return self.send(user_words(user), self.route_of(user).request(user))

    def route_of(self, user: str) -> Route:
        """A request file may sign a token that expires. So it runs on the lab's clock."""
        if not self.route.request_file:
            return self.route
        import time_machine  # here, because it imports pytest, which would slow every command

        with time_machine.travel(START / SECOND + self.lab.now, tick=False):
            route = self.route.of(user)
        if self.lab.trace.recording:
            self.lab.settings.add_request(route.path, route.headers, route.body)
        return route

    def send(self, who: str, request: HttpRequest) -> PendingRequest:
        """A 5xx arrives as an error."""

        def admits(call: Call) -> bool:
            return is_admitted(call.value["status"], self.route, self.profile, call.id)

        def outcome(call: Call) -> str:
            if call.error:
                return f"{who} gets an error"
            try:
                self.lab.trace.answer(who, admits(call))
            except OtherStatus:  # reported when the result is read
                return f"{who} gets {call.value['status']}"
            return answer_words(who, admits(call), call.value)

        return PendingRequest(
            self.server, self.server.start("request", request, outcome=outcome), admits
        )


@dataclass(frozen=True, kw_only=True)
class AppSubject(Subject):
    route: Route

    def server(self, *args: Any, **options: Any) -> AppDriver:
        plain = super().server(*args, **options)
        return AppDriver(**vars(plain), route=self.route, profile=self.profile)


@dataclass(frozen=True, kw_only=True)
class AppSource(Source):
    route: Route
    profile: Profile = field(default_factory=Profile)

    @classmethod
    def find(cls, name: str, route: Route, redis_env: str) -> "AppSource":
        """`name` is module:attribute, file.py:attribute, or the path of a Node module. The
        attribute may be a call of a factory, as in create_app()."""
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
        return cls(replace(program, app=app), (), route=route)

    def load(self, lab: Lab) -> AppSubject:
        rates = self.limit, self.period, self.stacked
        subject = AppSubject(lab, self.program, *rates, self.profile, route=self.route)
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
