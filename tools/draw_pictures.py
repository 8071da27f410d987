"""Draws the docs' pictures from real lab runs, into FOLDER. The default is docs/pictures.

    python tools/draw_pictures.py [FOLDER]

The pictures must read on GitHub's light and dark pages: the chart uses mid tones on no background,
and the terminal and the viewer bring their own. The viewer's needs Chromium on PATH.
"""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright
from rich.console import Console
from rich.text import Text

from ratetraps.course.traps import find_trap
from ratetraps.lab import Lab, choose_backend
from ratetraps.lab.trace import clock_face

PICTURES = Path(__file__).parents[1] / "docs/pictures"
GREY, GREEN, RED = "#7d8590", "#2da44e", "#e5534b"
# Requests in each second: a client that bursts across the edge, and then keeps trying.
TRAFFIC = {59: 12, 60: 12} | dict.fromkeys(range(61, 79), 2)


def window_edge(lab: Lab) -> str:
    trap = find_trap("window_edge")
    shapes = [
        *_panel(lab, "Fixed window", trap.buggy, top=0),
        *_panel(lab, "Token bucket", trap.fixed, top=200),
        _mark(560, 19, admitted=True) + _text(572, 24, "admitted"),
        _mark(660, 19, admitted=False) + _text(672, 24, "refused"),
    ]
    style = f'font-family="sans-serif" font-size="14" fill="{GREY}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 400" {style}>'
    return "\n".join([head, *shapes, "</svg>\n"])


def _panel(lab: Lab, title: str, path: Path, top: int) -> Iterator[str]:
    def x(second: int) -> int:
        return 40 + (second - 57) * 32

    lab.begin()
    a, floor, burst = find_trap("window_edge").load(lab, path).server(), top + 170, 0
    for second, requests in TRAFFIC.items():
        lab.wait_until(second)
        for request in range(requests):
            admitted = a.ask("ana")
            burst += admitted and second <= 60
            yield _mark(x(second), floor - 9 - 11 * request, admitted)
    headline = f"{title}, 10 a minute: {burst} admitted from 0:59 to 1:00"
    yield f'<g font-weight="bold">{_text(20, top + 24, headline)}</g>'
    yield f'<path d="M20 {floor}H725" stroke="{GREY}"/>'
    for second in (57, 60, 63, 66, 69, 72, 75, 78):
        yield f'<path d="M{x(second)} {floor}v5" stroke="{GREY}"/>'
        yield _text(x(second) - 14, floor + 20, clock_face(second))


def _mark(x: int, y: int, admitted: bool) -> str:
    if admitted:
        return f'<circle cx="{x}" cy="{y}" r="4.5" fill="{GREEN}"/>'
    return f'<path d="M{x - 3} {y - 3}l6 6m0-6l-6 6" stroke="{RED}" stroke-width="1.8"/>'


def _text(x: int, y: int, text: str) -> str:
    return f'<text x="{x}" y="{y}">{text}</text>'


def red_then_green(backend: str) -> str:
    command = [sys.executable, "-m", "ratetraps", "show", "5", "--backend", backend]
    colour = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "TTY_INTERACTIVE": "0"}
    output = subprocess.run(command, env=colour, capture_output=True, text=True, check=True).stdout
    console = Console(record=True, width=81, file=io.StringIO())
    console.print(Text.from_ansi(output.split("\n\n", 1)[1].rstrip()))  # all but the backend
    svg = console.export_svg(title="ratetraps show 5", unique_id="t")
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"(?s)@font-face \{.*?\}\s*", "", svg)  # GitHub would not fetch the font


def viewer(backend: str) -> bytes:
    """Trap 2's bug at its last step, from the page that `--html` writes."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file, bug = Path(folder) / "page.html", str(find_trap("double_spend").buggy)
        options = ["--replay", "race", "--backend", backend, "--html", str(file)]
        command = [sys.executable, "-m", "ratetraps", "check", "2", bug, *options]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)  # it exits 1, for the bug
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": 1180, "height": 720})
        page.goto(file.as_uri())
        page.get_by_role("button", name="Last").click()
        page.mouse.move(0, 0)
        return page.locator(".rtv").screenshot()


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else PICTURES
    folder.mkdir(parents=True, exist_ok=True)
    with Lab(choose_backend()) as lab:
        (folder / "window-edge.svg").write_text(window_edge(lab))
        (folder / "red-then-green.svg").write_text(red_then_green(lab.backend.name))
        (folder / "viewer.png").write_bytes(viewer(lab.backend.name))
