"""The files that a command is asked to write, such as with --html."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ratetraps.course.exercise import CourseError

_SOURCE_SUFFIXES = {".py", ".lua", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}


def prepare(outputs: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Refuse a bad path now, before the long run. An earlier report is not changed.
    `inputs` are the files that will be judged."""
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
        if not _is_stream(file):
            _check_writable(file)


def write(file: Path, content: bytes) -> None:
    """Replace `file` in one step, so that it always holds a complete report."""
    if _is_stream(file):
        file.write_bytes(content)
        return
    file = file.resolve()  # a symbolic link must keep pointing at the report
    with TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.write_bytes(content)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)


def _check_writable(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        file.open("ab").close()
    try:
        TemporaryDirectory(dir=file.resolve().parent).cleanup()
    except OSError as error:
        raise CourseError(f"cannot write in the folder of {file}: {error.strerror}") from None


def _is_stream(file: Path) -> bool:
    """A device or a pipe, such as /dev/stdout. It can be written to, but not replaced."""
    return file.is_char_device() or file.is_fifo()


def _same(file: Path, other: Path) -> bool:
    if file.exists() and other.exists():
        return file.samefile(other)
    return file.resolve() == other.resolve()
