"""The site, built once for all xdist workers, and served from a subfolder."""

import fcntl
import json
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from support import run


@pytest.fixture(scope="session")
def site(tmp_path_factory, worker_id, backend, node_packages):
    """The site's folder."""
    pytest.importorskip("sphinx")
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    folder, outcome = shared / "served" / "the sité", shared / "site-build.json"
    with (shared / "site-build.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not outcome.exists():
            command = [sys.executable, "tools/build_site.py", folder]
            built = run(command, RATETRAPS_BACKEND=backend.name)
            outcome.write_text(json.dumps([built.returncode, built.stderr]))
    status, errors = json.loads(outcome.read_text())
    assert status == 0, errors
    return folder


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def site_url(site):
    handler = partial(QuietHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{quote(site.name)}/"
        server.shutdown()


@pytest.fixture
def visit(site_url, page):
    """Opens a page of the site, by its path."""
    return lambda path: page.goto(site_url + path)


@pytest.fixture
def tab_to(page):
    """Presses Tab until an element has the focus, as someone with no mouse would."""

    def tab_to(locator):
        element = locator.element_handle()
        for _ in range(200):
            page.keyboard.press("Tab")
            if element.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {locator}")

    return tab_to
