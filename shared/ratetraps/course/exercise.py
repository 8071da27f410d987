"""What a trap and a build have in common. The commands need to know no more than this."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ratetraps.lab import CannotJudge, Lab
from ratetraps.search.check import DEFAULT_SEARCH, Check, SearchOptions
from ratetraps.search.promise import Promise
from ratetraps.search.verdict import Verdict

Language = Literal["py", "ts"]  # also the suffix of its files
LANGUAGES: dict[Language, str] = {"py": "Python", "ts": "TypeScript"}
USUAL_SIGNATURE = {
    "py": "allow(redis, user, limit, period) -> bool",
    "ts": "allow(redis, user, limit, period): Promise<boolean>",
}


class CourseError(Exception):
    """The learner asked for something that is not there. The message says what to do."""


@dataclass(frozen=True)
class Stage:
    number: int
    name: str
    brief: str
    hints: list[str]
    promises: dict[str, Promise]
    traps: dict[str, int]  # the trap that teaches each promise


class Exercise(ABC):
    """A file that a learner works on, in one language."""

    language: Language
    number: int  # among the traps, or among the builds
    name: str  # double_spend, or token-bucket
    title: str  # double spend, or token bucket
    chapter: str
    promise: str  # the one that it teaches, or starts with
    core = False  # whether it is one of the few that matter most

    @property
    @abstractmethod
    def label(self) -> str:
        """What a command calls it: 2, or token-bucket."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """What stands before its title in a heading: trap 2, or build."""

    @property
    @abstractmethod
    def stem(self) -> str:
        """The name of its file, without the suffix."""

    @property
    @abstractmethod
    def introduction(self) -> str:
        """For a learner who has just moved on to it."""

    @property
    @abstractmethod
    def start(self) -> Path:
        """The code that the learner starts from."""

    @property
    @abstractmethod
    def fixed(self) -> Path:
        """A sound answer."""

    @property
    def stages(self) -> Sequence[Stage]:
        """Empty if all of it is solved at once."""
        return ()

    @abstractmethod
    def header(self) -> list[str]:
        """The paragraphs at the top of a new file."""

    @abstractmethod
    def hints_at(self, stage: Stage | None) -> list[str]: ...

    @abstractmethod
    def solution(self) -> list[str]:
        """The lines that `ratetraps solution` prints."""

    @abstractmethod
    def when_solved(self) -> list[str]:
        """The good news, and then what to read next."""

    @abstractmethod
    def check(self, path: Path, promise: str) -> Check: ...

    @abstractmethod
    def grade(
        self,
        lab: Lab,
        path: Path,
        replay: str | None = None,
        options: SearchOptions = DEFAULT_SEARCH,
    ) -> Iterator[Verdict]: ...

    def later_bug(self, lab: Lab, path: Path) -> Verdict | None:
        """A failure in a solved exercise, of a promise that only a later one requires."""
        return None

    def stage_of(self, promise: str) -> Stage:
        for stage in self.stages:
            if promise in stage.promises:
                return stage
        names = [name for stage in self.stages for name in stage.promises]
        raise CannotJudge(f"a replay string starts with one of: {', '.join(names)}")

    def stages_passed(self, verdicts: list[Verdict]) -> int:
        """How many in a row, from the first."""
        kept = {verdict.name for verdict in verdicts if verdict.verdict == "kept"}
        unpassed = (stage.number - 1 for stage in self.stages if not kept >= set(stage.promises))
        return next(unpassed, len(self.stages))
