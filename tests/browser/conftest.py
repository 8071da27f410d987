"""One Chromium for the session, and pages that fail their test when anything goes wrong on them."""

import asyncio
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

# No host but this one resolves, so an outside request is reported and never sent.
FLAGS = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def running(loop):
    """Playwright leaves its event loop marked as running in this thread, which would make any
    later test's asyncio.run() refuse to start. So the mark is kept only while a page is open."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def chromium():
    """The browser, and Playwright's event loop."""
    api = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on PATH")
    with running(None):
        playwright = api.sync_playwright().start()
        loop = asyncio.get_running_loop()
        try:
            browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        except BaseException:
            playwright.stop()
            raise
    yield browser, loop
    with running(loop):
        browser.close()
        playwright.stop()


def origin(url):
    """A page that was opened from a file may load nothing but that file."""
    parts = urlsplit(url)
    return parts[:3] if parts.scheme == "file" else parts[:2]


def watch(page, problems, also_allowed):
    """Add to `problems` each error on the page, and each request that fails or leaves its origin.

    The origin is that of the first page opened.
    """
    home = []

    def check_origin(request):
        home[:] = home or [origin(request.url)]
        if origin(request.url) != home[0] and not request.url.startswith(tuple(also_allowed)):
            problems.append(f"outside request: {request.url}")

    def check_failure(request):
        if request.failure != "net::ERR_ABORTED":  # which only means that the visitor moved on
            problems.append(f"{request.failure}: {request.url}")

    page.on("request", check_origin)
    page.on("requestfailed", check_failure)
    page.on("response", lambda r: r.status >= 400 and problems.append(f"{r.status}: {r.url}"))
    page.on("console", lambda m: m.type == "error" and problems.append(f"console: {m.text}"))
    page.on("pageerror", lambda error: problems.append(f"uncaught: {error}"))


@pytest.fixture
def problems():
    """What has gone wrong on the page. The test fails unless this is empty at its end."""
    return []


@pytest.fixture
def also_allowed():
    """The starts of URLs that the page may load from outside its origin. A test may add some."""
    return []


@pytest.fixture
def page(chromium, problems, also_allowed):
    """A Playwright page of 1280 by 720, with storage of its own."""
    browser, loop = chromium
    with running(loop), browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        watch(page, problems, also_allowed)
        yield page
        page.evaluate("0")  # events reach Python only during a call
    assert problems == []
