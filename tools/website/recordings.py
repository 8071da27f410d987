"""Runs each trap in the lab, in each language and on several cores, for the viewer."""

import atexit
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import click

from ratetraps.course.exercise import LANGUAGES, Language
from ratetraps.course.recordings import bug_fragment, fix_fragment, game_fragment
from ratetraps.course.traps import Trap, all_traps
from ratetraps.lab import Backend, CannotJudge, Lab
from ratetraps.lab.servers.node import node_command
from website import ROOT, SiteError

_MAX_WORKERS = 6  # each has a Redis and servers, and a container may count cores that it cannot use


@dataclass(frozen=True)
class Recording:
    """Fragments of HTML, which the viewer's scripts mount."""

    bug: str
    fix: str
    game: str | None


Recordings = dict[tuple[int, Language], Recording]  # by the trap's number and language


def require_node() -> None:
    try:
        node_command()
    except CannotJudge as error:
        raise SiteError(f"the site shows the traps in TypeScript too, and {error}") from None
    if not all((ROOT / "node_modules" / package).is_dir() for package in ("ioredis", "tsx")):
        click.echo("Installing the npm packages that the TypeScript traps need", err=True)
        install = ["npm", "install", "--no-package-lock", "--no-audit"]
        if subprocess.run(install, cwd=ROOT, stdout=subprocess.DEVNULL).returncode:
            raise SiteError(f"`npm install` has failed in {ROOT}")


def record_all(backend: Backend) -> Recordings:
    traps = [trap for language in LANGUAGES for trap in all_traps(language)]
    traps.sort(key=lambda trap: trap.game is None)  # games take longest, so none should be last
    workers = min(_MAX_WORKERS, os.cpu_count() or 1)
    with ProcessPoolExecutor(workers, get_context("spawn"), _die_on_interrupt) as pool:
        folders, languages = [t.folder for t in traps], [t.language for t in traps]
        results = pool.map(partial(record, backend), folders, languages)
        label = f"Recording the traps on {backend}"
        with click.progressbar(results, len(traps), label, file=sys.stderr) as recordings:
            pairs = zip(traps, recordings, strict=True)
            return {(trap.number, trap.language): recording for trap, recording in pairs}


def record(backend: Backend, folder: Path, language: Language) -> Recording:
    """A Trap is read again here, since it may hold functions that cannot be sent to a worker."""
    lab, trap = _lab_of_this_process(backend), Trap.read(folder, language)
    try:
        return Recording(bug_fragment(lab, trap), fix_fragment(lab, trap), game_fragment(lab, trap))
    except CannotJudge as error:
        raise SiteError(f"trap {trap.number} in {LANGUAGES[trap.language]}: {error}") from None


def _die_on_interrupt() -> None:
    """After Ctrl-C a worker would otherwise go on to its next trap. Its Redis ends with it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@cache
def _lab_of_this_process(backend: Backend) -> Lab:
    lab = Lab(backend)
    atexit.register(lab.close)
    return lab
