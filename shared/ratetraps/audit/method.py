"""What the two ways to audit have in common. simulated.py and live.py are those ways."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

from ratetraps.audit.settings import App, Rates
from ratetraps.audit.survey import Survey
from ratetraps.lab import Lab
from ratetraps.promises.address import behind
from ratetraps.promises.registry import HTTP_PROMISES, PROMISES
from ratetraps.report.recording import Recording
from ratetraps.search.check import SearchOptions
from ratetraps.search.promise import Promise
from ratetraps.search.verdict import Verdict

ALL_PROMISES = PROMISES | HTTP_PROMISES


class Method(ABC):
    def __init__(self, target: Path | App, rates: Rates, options: SearchOptions) -> None:
        self.target, self.rates, self.options = target, rates, options
        self.survey: Survey | None = None  # of an app, once the audit has begun
        self.left_out: dict[str, str] = {}  # the promises that it cannot judge, each with why
        self.on_progress: Callable[[str], None] = lambda _: None  # hears what it is doing now

    @abstractmethod
    def verdicts(self, lab: Lab, replay: str | None) -> Iterator[Verdict]: ...

    @abstractmethod
    def recording(self, lab: Lab, verdict: Verdict, replay: str | None) -> Recording:
        """For the viewer."""

    @property
    def path(self) -> Path | None:
        """The limiter's file, if it has one."""
        return None

    def algorithm(self, lab: Lab) -> str | None:
        """What the limiter behaves like, if that is clear."""
        return None

    def promises(self) -> dict[str, Promise]:
        """Those that apply. For an app, the survey adds some."""
        promises = dict(PROMISES)
        if self.rates.limits:
            del promises["retune"]  # it needs two limits
        if self.survey and isinstance(self.target, App):
            applies = {"retry-after": self.survey.tells_wait, "headers": self.survey.has_headers}
            promises |= {name: HTTP_PROMISES[name] for name in applies if applies[name]}
            if self.survey.is_by_address:
                promises["address"] = behind(self.target.route.proxy)
        return promises

    def unknown(self, replay: str | None, error: Exception | str) -> list[Verdict]:
        """The verdicts of an audit that could not begin."""
        wanted = (replay or "").partition(":")[0]
        names = [wanted] if wanted in ALL_PROMISES else self.promises()
        return [Verdict(name, "unknown", str(error)) for name in names]
