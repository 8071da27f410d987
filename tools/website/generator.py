"""Runs Sphinx, with the settings in conf.py."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from website import HERE, SiteError


def require_packages() -> None:
    if not all(map(find_spec, ["sphinx", "myst_parser", "furo"])):
        raise SiteError("the site's generator is in the dev extra: pip install -e '.[dev]'")


def run(markdown: Path, html: Path) -> None:
    result = subprocess.run(
        [
            *(sys.executable, "-P", "-m", "sphinx", markdown, html),
            *("--conf-dir", HERE, "--doctree-dir", markdown / ".doctrees"),
            *("--fail-on-warning", "--quiet", "--no-color", "--jobs", "auto"),
        ],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        raise SiteError(f"Sphinx says:\n{result.stderr.replace(f'{markdown.resolve()}/', '')}")
