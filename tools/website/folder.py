"""The folder that a site is built in. A list in it names each file that a build wrote there, and
no other file is ever replaced or deleted."""

import os
import shutil
from pathlib import Path

from website import SiteError

LIST = ".built-files"


def claim(folder: Path) -> None:
    """Make the folder, or check that it holds nothing but an earlier build."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise SiteError(f"cannot write in {folder}")
    ours = _listed(folder) | {LIST}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        if name not in ours or path.is_symlink():
            raise SiteError(
                f"{folder} holds {name!r}, which this build did not write. "
                "Give a new or empty folder"
            )


def publish(site: Path, folder: Path) -> None:
    """Make `folder` a copy of `site`."""
    claim(folder)
    old, new = _contents(folder) - {LIST}, _contents(site)
    _write_list(folder, old | new)  # so that an interrupted copy can be built over
    for name in sorted(old - new, reverse=True):  # a folder's contents come before it
        path = folder / name
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()
    shutil.copytree(site, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    _write_list(folder, new)


def _contents(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


def _listed(folder: Path) -> set[str]:
    if not (folder / LIST).is_file():
        return set()
    return set((folder / LIST).read_text(encoding="utf-8").splitlines())


def _write_list(folder: Path, names: set[str]) -> None:
    (folder / LIST).write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")
