"""The learner's answers, in exercises/. Nothing here overwrites one without keeping a copy.

The files are the course: they say which traps and builds it has, and in which language. Where one
is there in both languages, the file that the learner worked on last stands for it.
"""

import os
from collections.abc import Sequence
from functools import cache
from itertools import count, groupby
from pathlib import Path

from ratetraps.course.builds import Build, algorithm_named, all_builds
from ratetraps.course.exercise import LANGUAGES, CourseError, Exercise, Language
from ratetraps.course.starters import NODE_FILES, is_starter, starter
from ratetraps.course.traps import TRAPS, Trap, all_traps, find_trap

SIDES = ("buggy", "fixed", "exercise")
_read_trap = cache(Trap.read)


def folder() -> Path:
    """exercises/ in the current folder, unless the learner has changed into it."""
    here = Path()
    names = (f"{kind}*.{language}" for kind in ("trap", "build_") for language in LANGUAGES)
    is_inside = Path.cwd().name == "exercises" and any(any(here.glob(name)) for name in names)
    return here if is_inside else here / "exercises"


def file_name(exercise: Exercise) -> str:
    return f"{exercise.stem}.{exercise.language}"


def path_of(exercise: Exercise) -> Path:
    return folder() / file_name(exercise)


def answer_to(exercise: Exercise) -> Path:
    if not (path := path_of(exercise)).exists():
        command = "build" if exercise.stages else "init"
        if exercise.stages or found_in(folder()):
            command += f" {exercise.label}"
        if exercise.language != language():
            command += f" --lang {exercise.language}"
        raise CourseError(f"there is no {path} here: run `ratetraps {command}` to write it")
    return path


def side_of(trap: Trap, side: str) -> Path:
    """What `--impl` names."""
    return answer_to(trap) if side == "exercise" else trap.folder / f"{side}.{trap.language}"


# What is there


def found_in(place: Path) -> list[Exercise]:
    """Every exercise that has a file in a folder, in the course's order: traps, and then builds."""
    found: list[Exercise] = [
        _read_trap(trap, language)
        for trap in sorted(TRAPS.glob("trap*"))
        for language in LANGUAGES
        if os.path.lexists(place / f"{trap.name}.{language}")
        and (trap / f"buggy.{language}").exists()
    ]
    builds = (Build(build.name, language) for build in all_builds() for language in LANGUAGES)
    return found + [build for build in builds if os.path.lexists(place / file_name(build))]


def course() -> list[Exercise]:
    """What is in exercises/, each trap or build once."""
    same = groupby(found_in(folder()), lambda exercise: exercise.stem)
    usual = language()
    return [_worked_on_last(list(versions), usual) for _, versions in same]


def versions(exercise: Exercise) -> list[Exercise]:
    """The same exercise in each language in which it has a file."""
    return [other for other in found_in(folder()) if other.stem == exercise.stem]


def language() -> Language:
    """The learner's: that of the trap that was written last, or else of a build."""
    found = found_in(folder())
    found = [exercise for exercise in found if not exercise.stages] or found
    return max(found, key=_saved_at).language if found else "py"


def language_of(path: Path) -> Language | None:
    return next((language for language in LANGUAGES if path.suffix == f".{language}"), None)


def find(name: str, language_wanted: Language | None = None) -> Exercise:
    """A trap or a build, whether or not it has a file. A suffix, as in 2.ts, names a language."""

    def in_language(language: Language) -> Exercise:
        algorithm = algorithm_named(name)
        return Build(algorithm, language) if algorithm else find_trap(name, language)

    if language_wanted := language_wanted or language_of(Path(name)):
        return in_language(language_wanted)
    found = versions(in_language("py"))
    return _worked_on_last(found, language()) if found else in_language(language())


def is_touched(exercise: Exercise) -> bool:
    path = path_of(exercise)
    return path.is_file() and not is_starter(exercise, path.read_bytes())


def _worked_on_last(versions: list[Exercise], usual: Language) -> Exercise:
    if len(versions) == 1:
        return versions[0]
    if touched := list(filter(is_touched, versions)):
        return max(touched, key=_saved_at)
    return next(exercise for exercise in versions if exercise.language == usual)


def _saved_at(exercise: Exercise) -> int:
    return path_of(exercise).lstat().st_mtime_ns


# Writing


def init(names: Sequence[str] = (), language_wanted: Language | None = None) -> list[Exercise]:
    """Write the named exercises, by default all traps, unless they are there. Says which."""
    if names:
        core = [trap.label for trap in all_traps() if trap.core]
        names = [each for name in names for each in (core if name.lower() == "core" else [name])]
        wanted = [find(name, language_wanted) for name in names]
    else:
        there = set() if language_wanted else {exercise.stem for exercise in found_in(folder())}
        wanted = [t for t in all_traps(language_wanted or language()) if t.stem not in there]
    written = [exercise for exercise in wanted if _write_new(path_of(exercise), starter(exercise))]
    if any(exercise.language == "ts" for exercise in found_in(folder())):
        for path in NODE_FILES:
            _write_new(folder() / path.name, path.read_bytes())
    return written


def reset(exercise: Exercise) -> Path | None:
    """Start an exercise again. Gives the backup of the answer, if there was one."""
    path, backup = answer_to(exercise), None
    if path.read_bytes() != starter(exercise):
        names = (folder() / "backups" / f"{path.stem}.{n}{path.suffix}" for n in count(1))
        backup = next(name for name in names if not name.exists())
        write_whole(backup, path.read_bytes())
    write_whole(path, starter(exercise))
    return backup


def _write_new(path: Path, content: bytes) -> bool:
    if is_new := not os.path.lexists(path):
        write_whole(path, content)
    return is_new


def write_whole(path: Path, content: bytes) -> None:
    """After an interruption the file is the old one or the new one, never a part."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # the draft is no news
    finally:
        if draft.exists():
            draft.unlink()
