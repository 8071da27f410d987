"""What the site adds to the repository's Markdown: recordings, the playground and navigation."""

import re
from collections.abc import Mapping
from itertools import groupby

from ratetraps.course.exercise import LANGUAGES, Language
from ratetraps.course.lessons import lesson_text
from ratetraps.course.traps import Trap, all_traps
from website import HERE, SiteError
from website.recordings import Recording, Recordings

FRONT_PAGE_TRAP = 2
_HEADING = re.compile(r"(?m)^(#{2,6} .*\n)")
_PLAYGROUND = re.compile(r"(?s)<!-- playground -->\n.*?<!-- /playground -->")
_NOT_ON_THE_SITE = re.compile(r"(?s)<!-- not on the site -->\n.*?<!-- /not on the site -->\n\n")
_TIMELINE = re.compile(r"(?s)<!-- timeline .*?<!-- end -->")
_ROW_OF_DOCS = re.compile(r"(?m)^\| *\[([^]]+)\]\(([^)#]+)\.md\)")


def front_page(readme: str, recordings: Recordings) -> str:
    """The README, with a game after its first paragraph, and the whole site's navigation."""
    title, opening, rest = _NOT_ON_THE_SITE.sub("", readme).split("\n\n", 2)
    traps = {language: recordings[FRONT_PAGE_TRAP, language] for language in LANGUAGES}
    games = {language: _recording(trap.game or "") for language, trap in traps.items()}
    bugs = {language: _recording(trap.bug) for language, trap in traps.items()}
    paragraphs = [
        _by_language({"py": text, "ts": _in_typescript(text)})
        for text in _TIMELINE.sub("TIMELINE", rest).split("\n\n")
    ]
    paragraphs[paragraphs.index("TIMELINE")] = _by_language(bugs)
    return "\n\n".join([title, opening, _by_language(games), *paragraphs, *_navigation(readme)])


def _in_typescript(text: str) -> str:
    """The same commands, for the TypeScript traps."""
    text = text.replace("&& .venv/bin/ratetraps show", "&& npm install && .venv/bin/ratetraps show")
    return re.sub(
        r"ratetraps (show \d+|init core|init|build [\w-]+)(?=[`\n])", r"\g<0> --lang ts", text
    )


def lesson_page(trap: Trap, recordings: Recordings) -> str:
    """One page for all languages. They share its headings, and any section that is the same."""
    versions = {
        language: _split(_lesson(Trap.read(trap.folder, language), recording))
        for language in LANGUAGES
        if (recording := recordings.get((trap.number, language)))
    }
    if len({tuple(parts[::2]) for parts in versions.values()}) > 1:
        raise SiteError(f"trap {trap.number}'s lesson must have the same headings in each language")
    title, *parts = (
        _by_language(dict(zip(versions, texts, strict=True)))
        for texts in zip(*versions.values(), strict=True)
    )
    notices = [
        _only(language, f"**This bug cannot exist in {name},** so here it is in Python.", "notice")
        for language, name in LANGUAGES.items()
        if language not in versions
    ]
    return "\n\n".join([title, *notices, *parts])


def with_playground(text: str) -> str:
    """Between its two marks stands what readers of the Markdown get in its place."""
    html = (HERE / "templates/playground.html").read_text(encoding="utf-8")
    return _PLAYGROUND.sub(lambda _: html, text)


def _lesson(trap: Trap, recording: Recording) -> str:
    text = lesson_text(trap)

    def block(kind: str) -> str:
        if not (found := re.search(rf"(?s)<!-- {kind}\b[^>]*-->\n.*?<!-- end -->", text)):
            raise SiteError(f"trap {trap.number}'s lesson has no {kind} block")
        return found[0]

    text = text.replace(block("timeline"), _recording(recording.bug))
    text = text.replace(block("diff"), f"{block('diff')}\n\n{_recording(recording.fix)}")
    text = re.sub(r"(?s)<!-- links .*?<!-- end -->", "", text)  # the theme has previous and next
    if recording.game:  # before the first section, which shows the winning moves
        game = f"\n## Break it yourself\n\n{_recording(recording.game)}\n\n## "
        text = text.replace("\n## ", game, 1)
    return text


def _split(lesson: str) -> list[str]:
    """Headings and their text in turn, from the title on."""
    title, rest = lesson.split("\n", 1)
    return [title, *(part.strip("\n") for part in _HEADING.split(rest))]


def _recording(fragment: str) -> str:
    return f'<div class="recording">{fragment.strip()}</div>'


def _by_language(texts: Mapping[Language, str]) -> str:
    if len(set(texts.values())) == 1:
        return next(iter(texts.values()))
    return "\n\n".join(_only(language, text) for language, text in texts.items())


def _only(language: Language, text: str, *classes: str) -> str:
    """site.css shows this only while the switch is at that language."""
    return f'<div class="{" ".join([f"only-{language}", *classes])}">\n\n{text}\n\n</div>'


def _navigation(readme: str) -> list[str]:
    """The traps by chapter, and then the pages of the README's table of docs."""
    groups = [
        (chapter, [(f"{t.number}. {t.title}", f"traps/{t.folder.name}/README") for t in traps])
        for chapter, traps in groupby(all_traps(), lambda trap: trap.chapter)
    ]
    groups.append(("Docs", _ROW_OF_DOCS.findall(readme)))
    return [
        "\n".join(
            ["```{toctree}", ":hidden:", f":caption: {caption}", ""]
            + [f"{label} <{re.sub(r'README$', 'index', page)}>" for label, page in pages]
            + ["```"]
        )
        for caption, pages in groups
    ]
