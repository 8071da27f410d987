"""The build says what is wrong before it records anything, and stops on a warning."""

import shutil
import sys

import pytest

from support import run
from website import SiteError, generator, recordings

pytest.importorskip("sphinx")
BUILD = [sys.executable, "tools/build_site.py"]


def test_a_folder_that_holds_other_things_is_refused(write):
    mine = write("mine", "site/notes.txt")
    result = run(BUILD, mine.parent)
    assert (result.returncode, mine.read_text()) == (1, "mine")
    assert "holds 'notes.txt'" in result.stderr


def test_missing_node_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SiteError, match=r"needs Node\.js"):
        recordings.require_node()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js and npm")
def test_missing_npm_packages_are_installed(tmp_path, monkeypatch):
    manifest = (recordings.ROOT / "package.json").read_text()
    monkeypatch.setattr(recordings, "ROOT", tmp_path)
    (tmp_path / "package.json").write_text("not JSON")
    with pytest.raises(SiteError, match="`npm install` has failed"):
        recordings.require_node()
    (tmp_path / "package.json").write_text(manifest)
    recordings.require_node()
    assert (tmp_path / "node_modules/ioredis").is_dir()


@pytest.mark.slow
def test_a_warning_of_the_generator_is_an_error(tmp_path, write):
    page = write("# Title\n\n[a link](#nowhere)\n", "markdown/index.md")
    with pytest.raises(SiteError, match=r"(?m)^index\.md:3: WARNING.*nowhere"):
        generator.run(page.parent, tmp_path / "html")
