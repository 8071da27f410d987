import pytest


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A learner's empty folder outside the checkout, as the current one."""
    home = tmp_path / "mes études"
    home.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("TERM", "xterm")
    return home
