"""A source file as data for the viewer: its lines, their colours, and what a fix changes."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

from ratetraps.lab import Program
from ratetraps.report.parts import Data
from ratetraps.report.redact import Redactor
from ratetraps.report.timeline import printable

_COLOURS = [
    (String.Doc, "comment"),
    (Comment, "comment"),
    (String, "string"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Number, "constant"),
    (Name.Function, "function"),
]


def source_data(program: Program, redactor: Redactor, other: Program | None = None) -> Data:
    """`other` is the fix of a bug, or the bug of a fix."""
    lines = [printable(redactor.source(line).expandtabs(4)) for line in program.lines()]
    return {
        "name": printable(redactor.source(program.path.name)),
        "lines": lines,
        "colours": _colours(lines, get_lexer_by_name("ts" if program.is_node else "python")),
        **_differences(program.lines(), other.lines() if other else program.lines()),
    }


def _colours(lines: list[str], lexer: Lexer) -> list[list[tuple[int, str]]]:
    """For each line, its parts: the number of code points in each, and its colour."""
    parts: list[list[tuple[int, str]]] = [[]]
    for colour, text in _tokens("\n".join(lines) + "\n", lexer):
        for number, piece in enumerate(text.split("\n")):
            parts += [[]] if number else []
            same = parts[-1].pop()[0] if parts[-1] and parts[-1][-1][1] == colour else 0
            parts[-1].append((same + len(piece), colour))
    return parts[: len(lines)]


def _tokens(text: str, lexer: Lexer) -> Iterator[tuple[str, str]]:
    """A string of several lines that calls Redis is a script, and is coloured as Lua."""
    tokens = (
        (next((colour for kind, colour in _COLOURS if is_token_subtype(token, kind)), ""), value)
        for _, token, value in lexer.get_tokens_unprocessed(text)
    )
    for colour, same in groupby(tokens, lambda pair: pair[0]):
        value = "".join(value for _, value in same)
        if colour == "string" and "redis.call" in value and value.count("\n") > 1:
            opening, _, rest = value.partition("\n")
            script, _, closing = rest.rpartition("\n")
            yield colour, f"{opening}\n"
            yield from _tokens(f"{script}\n", get_lexer_by_name("lua"))
            yield colour, closing
        else:
            yield colour, value


def _differences(own: list[str], other: list[str]) -> Data:
    """The numbers of the lines that `other` changes, and of those after which it has more lines."""
    changes = [c for c in SequenceMatcher(None, own, other).get_opcodes() if c[0] != "equal"]
    changed = [n + 1 for _, start, end, *_ in changes for n in range(start, end) if own[n].strip()]
    gaps = [max(1, start) for kind, start, *_ in changes if kind == "insert"]
    return {"changed": changed, "gaps": gaps}
