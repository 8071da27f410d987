"""Checks one promise against one file, in any lab.

Scenes and scenarios first run without a trace, which is faster. Only one that fails runs again,
with a trace, for its timeline.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ratetraps.lab import CannotJudge, Lab
from ratetraps.promises.broken import Broken, count
from ratetraps.promises.depth import Depth
from ratetraps.promises.hints import with_hint
from ratetraps.promises.promise import Promise
from ratetraps.promises.search import Scenario, Search
from ratetraps.promises.subject import Source, Subject
from ratetraps.promises.verdict import Verdict

# When an audit fixes the limit, each burst costs that many requests. These bound the time.
MAX_LIMIT_FOR_SCENES = 100
MAX_REQUESTS = 70_000  # in one scenario
SCENES_ONLY = "; scenes only"  # ends the detail of a promise that was not searched
_SCENARIO = "search."  # how the replay string of a scenario starts, before its number
_UPTIME = "each server's monotonic clock has a zero of its own, as on separate machines"


@dataclass(frozen=True)
class Check:
    source: Source
    name: str
    promise: Promise
    scenes: bool = True
    depth: Depth = Depth.FULL
    tried: str = ""  # what the scenes tried, if they have run already

    def run(self, lab: Lab) -> Verdict:
        try:
            return self.run_or_raise(lab)
        except CannotJudge as error:
            return Verdict(self.name, "unknown", str(error))

    def run_or_raise(self, lab: Lab) -> Verdict:
        subject, tried = self.source.load(lab), self.tried
        if self.scenes and (subject.limit or 0) <= MAX_LIMIT_FOR_SCENES:
            lab.begin(recording=False)
            try:
                tried = self.promise.run_scenes(lab, subject)
            except Broken:
                return self._broken_scene(subject, lab.replay)
        if self.depth > Depth.SCENES:
            return self._search(subject, tried)
        return Verdict(self.name, "kept", tried + SCENES_ONLY)

    def replay(self, lab: Lab, scene: str) -> Verdict:
        """Run only the scene or scenario that a failure named, and keep its timeline."""
        subject = self.source.load(lab)
        if scene.startswith(_SCENARIO):
            scenarios = dict(self.scenarios(subject))
            if scene not in scenarios:
                raise CannotJudge("the replay string does not fit this file")
            search, scenario = scenarios[scene]
            if verdict := self._try(subject, scene, search, scenario):
                return verdict
            lab.begin()
            search.run(subject, scenario)
        else:
            lab.begin(scene)
            try:
                self.promise.run_scenes(lab, subject)
            except Broken:
                return self._broken_scene(subject, lab.replay)
        return Verdict(self.name, "kept", "in the one scene replayed", lab.trace.rows)

    def _search(self, subject: Subject, tried: str) -> Verdict:
        limit, scenarios = subject.limit or 0, list(self.scenarios(subject))
        budget = max(min(20 * limit, 20_000), 3 * limit, 2500) if limit else float("inf")
        if limit:  # the promise's main scenario always runs, and then the cheapest that fit
            scenarios[1:] = sorted(scenarios[1:], key=lambda entry: entry[1][1].cost)
        ran, left_out = list[Scenario](), False
        for index, (scene, (search, scenario)) in enumerate(scenarios):
            if not self.depth.includes(scenario):
                continue
            if scenario.cost > (min(budget, MAX_REQUESTS) if index else MAX_REQUESTS):
                left_out |= index == 0
            elif scenario not in ran:  # with one rate for all, some come out the same
                ran.append(scenario)
                budget -= scenario.cost
                if verdict := self._try(subject, scene, search, scenario):
                    return verdict
        if left_out:
            raise CannotJudge(
                f"not judged at a limit of {limit:,}, as that takes over {MAX_REQUESTS:,} "
                "requests. Audit it with a smaller limit too"
            )
        searched = count(len(ran), "scenario") if ran else ""
        return Verdict(self.name, "kept", "; ".join(filter(None, [tried, searched])))

    def scenarios(self, subject: Subject) -> Iterator[tuple[str, tuple[Search, Scenario]]]:
        pairs = [(s, scenario) for s in self.promise.searches for scenario in s.generate(subject)]
        return ((f"{_SCENARIO}{number}", pair) for number, pair in enumerate(pairs))

    def _try(
        self, subject: Subject, scene: str, search: Search, scenario: Scenario
    ) -> Verdict | None:
        lab = subject.lab
        lab.begin(recording=search.needs_script_calls)
        if not (failure := search.find(subject, scenario)):
            return None
        lab.begin(recording=search.needs_script_calls, same_uptime=True)
        needs_uptimes = failure.servers > 1 and not search.reproduces(subject, failure)
        lab.begin()
        return self._broken(lab, scene, partial(search.show, subject, failure), needs_uptimes)

    def _broken_scene(self, subject: Subject, scene: str) -> Verdict:
        lab, needs_uptimes = subject.lab, False
        if len(lab.servers) > 1:
            lab.begin(scene, recording=False, same_uptime=True)
            with suppress(Broken, CannotJudge):
                self.promise.run_scenes(lab, subject)
                needs_uptimes = True
        lab.begin(scene)
        return self._broken(
            lab, scene, partial(self.promise.run_scenes, lab, subject), needs_uptimes
        )

    def _broken(
        self, lab: Lab, scene: str, fail_again: Callable[[], object], needs_uptimes: bool
    ) -> Verdict:
        try:
            fail_again()
        except Broken as error:
            detail = f"{error} ({_UPTIME})" if needs_uptimes else str(error)
            rows = lab.trace.rows_of_failure(error.call_id)
            errors = (text for server in lab.servers for text in server.errors if text in detail)
            raised, replay = next(errors, None), f"{self.name}:{scene}"
            detail = with_hint(self.name, detail, rows, self.source.program)
            return Verdict(self.name, "broken", detail, rows, replay, error=raised)
        raise CannotJudge(
            "the same scene went differently the second time: the file has state or randomness "
            "that the lab cannot reset"
        )
