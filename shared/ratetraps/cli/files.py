"""The files that a command is asked to write, such as with --html."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ratetraps.course.traps import CourseError

_SOURCE_SUFFIXES = {".py", ".lua", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}


def prepare(outputs: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Empty each option's file before the run. So a bad path fails now, and no earlier result
    stays. `inputs` are the files that will be judged."""
    taken = dict.fromkeys(inputs, "the limiter's own file")
    wanted = {option: file for option, file in outputs.items() if file}
    for option, file in wanted.items():
        for other, what in taken.items():
            if _same(file, other):
                raise CourseError(f"{option} {file} would overwrite {what}")
        if file.suffix in _SOURCE_SUFFIXES and file.exists():  # the limiter may import it
            raise CourseError(f"{option} {file} would overwrite a source file")
        taken[file] = f"the file of {option}"
    for file in wanted.values():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"")


def _same(file: Path, other: Path) -> bool:
    if file.exists() and other.exists():
        return file.samefile(other)
    return file.resolve() == other.resolve()
