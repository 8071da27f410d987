"""The audit of an app that runs for real. The tests themselves are in ratetraps/live."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

from ratetraps.audit.method import Method
from ratetraps.audit.settings import App, Rates
from ratetraps.audit.survey import misses_redis, survey
from ratetraps.course.exercise import CourseError
from ratetraps.lab import CannotJudge, DoesNotLoad, Lab, Program
from ratetraps.lab.live.process import telling_lines
from ratetraps.lab.logs import quote_log
from ratetraps.live import faults, plan
from ratetraps.live.app import HAS_MANY_ADDRESSES, LiveApp, loopback_address
from ratetraps.live.judge import LiveJudge
from ratetraps.live.run import Ended, Run
from ratetraps.promises.address import Visit
from ratetraps.report.recording import Recording
from ratetraps.search.check import DEFAULT_SEARCH, SearchOptions
from ratetraps.search.history import Outcome
from ratetraps.search.request import Request
from ratetraps.search.verdict import Verdict
from ratetraps.subject.broken import Broken

MAX_LIMIT = 1000  # each test really sends so many requests, one at a time
OTHER_SECONDS = 20  # about how long the tests take that do not wait for a period
_CONNECT_SECONDS = 2  # an app may still be connecting to Redis when it answers its first request


class Live(Method):
    target: App

    def __init__(self, target: App, rates: Rates, options: SearchOptions) -> None:
        super().__init__(target, rates, options)
        self._judges: dict[str, LiveJudge] = {}
        if not target.name.strip():
            raise CourseError("--run needs the command that starts the app")
        if replace(options, baseline=None) != DEFAULT_SEARCH:
            raise CourseError("--run generates no tests, so it takes no --seed and no --budget")
        if rates.pairs[0].limit > MAX_LIMIT:
            raise CourseError(
                f"--run takes a limit of up to {MAX_LIMIT:,}. Give the app a smaller one for the "
                "audit"
            )
        proxy = target.route.proxy
        if proxy and not (ip_address(proxy).is_loopback and ip_address(proxy).version == 4):
            raise CourseError(
                "with --run, requests really come from the proxy's address, so it must be a "
                "loopback address such as 127.0.0.1"
            )
        if not (HAS_MANY_ADDRESSES or proxy) and target.route.is_by_address:
            raise CourseError(
                "this system has only one loopback address, so users cannot differ by address. "
                "Use --user-header, --request or --proxy 127.0.0.1"
            )

    @property
    def seconds(self) -> int:
        """About how long it takes."""
        periods = [rate.period for rate in self.rates.pairs if rate.period <= plan.MAX_PERIOD]
        return math.ceil(3 * max(periods, default=0) + OTHER_SECONDS)

    def verdicts(self, lab: Lab, replay: str | None) -> Iterator[Verdict]:
        if replay and replay not in (names := [*plan.QUICK, *plan.TIMED, *plan.FAULTS]):
            raise CannotJudge(f"with --run, --replay takes one of: {', '.join(names)}")
        target = self.target
        lab.store.reset()
        with closing(
            LiveApp(lab, target.name, target.redis_env, target.route, self.rates.pairs)
        ) as app:
            try:
                self._start(app)
            except CannotJudge as error:
                yield from (v for v in self.unknown(replay, error) if v.name not in plan.NEVER)
                return
            tests = self._plan(app, replay)
            yield from self._one_at_a_time(plan.QUICK, tests)
            running = {n: self._judges[n].side_by_side(tests[n]) for n in plan.TIMED if n in tests}
            until = time.strftime("%X", time.localtime(time.time() + self.seconds - OTHER_SECONDS))
            self.on_progress(f"checking {', '.join(running)}, until about {until}")
            yield from (self._judges[name].verdict(results) for name, results in running.items())
            yield from self._one_at_a_time(plan.FAULTS, tests)
            if "alert" in self.left_out and "outage" in tests:
                self.left_out["alert"] += f". {_printed(app.printed_in_outage)}"

    def recording(self, lab: Lab, verdict: Verdict, replay: str | None) -> Recording:
        """The lab does not know the app's source, and did not stop to look at its keys."""
        judge, program = (
            self._judges[verdict.name],
            Program(Path("the app"), b""),
        )
        allowance = verdict.finding.allowance if verdict.finding else None
        return Recording(
            program, judge.promise.goal, verdict, answers=judge.answers, allowance=allowance
        )

    def _start(self, app: LiveApp) -> None:
        self.on_progress("starting the app")
        app.start_copy()
        probe = _Probe(app, self.target.redis_env)
        probe.expect_the_labs_redis()
        self.survey = found = survey(probe, app.rates)
        app.route, app.profile = found.route, found.profile
        steps = [len(found.profile.limiter_steps(o.steps)) for o in found.outcomes if o.admitted]
        app.first_steps, app.later_steps = max(1, steps[0]), max(1, steps[-1])
        try:
            if not app.copies[0].takes_port:
                raise DoesNotLoad("the app ignores $PORT")
            app.start_copy()
            if not faults.is_ready(app, 1):
                app.copies.pop().close()
                raise DoesNotLoad("it does not answer as the first one does")
        except DoesNotLoad as error:
            self.left_out["shared"] = f"a second copy could not run, so the audit used one: {error}"

    def _plan(self, app: LiveApp, replay: str | None) -> dict[str, list[plan.Test]]:
        planned, baseline = {}, self.options.baseline
        for name, promise in self.promises().items():
            accepted = None if baseline is None else baseline.get(name, ())
            self._judges[name] = LiveJudge(app, name, promise, accepted)
            if tests := plan.tests_for(name, app, self.target.route.proxy):
                planned[name] = tests
            else:
                self.left_out.setdefault(name, plan.why_left_out(name))
        if replay and replay not in planned:
            reason = self.left_out.get(replay, "it does not apply to this app")
            raise CannotJudge(f"{replay} is left out, because {reason}")
        self.left_out = {} if replay else self.left_out
        return {replay: planned[replay]} if replay else planned

    def _one_at_a_time(
        self, names: Sequence[str], tests: dict[str, list[plan.Test]]
    ) -> Iterator[Verdict]:
        for judge in (self._judges[name] for name in names if name in tests):
            self.on_progress(f"checking {judge.name}")
            yield judge.verdict(judge.one_at_a_time(tests[judge.name]))


def _printed(lines: list[str]) -> str:
    last = telling_lines(lines, 1)
    return f"While Redis was failing, the app printed {quote_log(last[0]) if last else 'nothing'}"


class _Probe:
    """See probe.py."""

    def __init__(self, app: LiveApp, redis_env: str) -> None:
        self.route, self.redis_env, self._app = app.route, redis_env, app
        self._run = Run(app, app.rates[0])

    def expect_the_labs_redis(self) -> None:
        """An app that ignores the variables writes to its own Redis. It gets only one request."""
        problem = self._first_request()
        # An app that connects does follow the variables. It may only have been too slow.
        if problem and self._app.copies[0].proxy.was_reached.wait(_CONNECT_SECONDS):
            self._run.pause(_CONNECT_SECONDS)
            problem = self._first_request()
        if problem:
            raise CannotJudge(problem)
        self._app.healthy_durations.clear()  # a first request may take long

    def _first_request(self) -> str:
        """What is wrong with it, if anything."""
        try:
            outcome = self.ask(self.new_user())
        except Broken as error:
            return f"{self.route.method} {self.route.path} fails while Redis works: {error}"
        return "" if outcome.steps else misses_redis(self, outcome.value["status"])

    def new_user(self) -> str:
        self._run.avoid_edges()
        return self._run.new_user().user

    def ask(self, user: str, *, at_the_address_of: str = "") -> Outcome:
        self._app.route, run, request = self.route, self._run, Request(user, self._run.rate)
        if at_the_address_of:
            address = loopback_address(at_the_address_of)
            request = Visit(user, run.rate, address=address, proxy=self.route.proxy)
        try:
            return run.send(request)
        except Ended:
            text = run.history.stop.text if run.history.stop else run.obstacle
            run.pause(0.3)  # for the rest of its output
            printed = " | ".join(telling_lines(self._app.copies[0].output, 6))
            raise Broken(f"{text}. It printed {quote_log(printed)}" if printed else text) from None

    def ttls(self) -> dict[bytes, float]:
        left = {name: self._app.store.seconds_left(name) for name in self._app.store.names()}
        return {name: seconds for name, seconds in left.items() if seconds is not None}

    def without(self, key: bytes) -> AbstractContextManager[None]:
        return self._app.store.without(key)
