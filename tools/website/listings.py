"""The Markdown of a page that shows a source file, or the source files of a folder."""

import re
from pathlib import Path

from website import ROOT

_LEXERS = {
    ".py": "python",
    ".lua": "lua",
    ".ts": "typescript",
    **dict.fromkeys([".js", ".cjs", ".mjs"], "javascript"),
    **{f".{name}": name for name in ["css", "html", "json", "toml", "yaml"]},
    ".yml": "yaml",
}


def listing(path: Path) -> str:
    parts = [f"# `{path.relative_to(ROOT).as_posix()}`"]
    if path.is_file():
        return "\n\n".join([*parts, _code(path)])
    children = sorted(child for child in path.iterdir() if _is_source(child))
    folders = [child.name for child in children if child.is_dir()]
    parts.append("\n".join(f"- [`{name}/`]({path.name}/{name})" for name in folders))
    parts += [f"## `{child.name}`\n\n{_code(child)}" for child in children if child.is_file()]
    return "\n\n".join(parts)


def _is_source(path: Path) -> bool:
    if path.name.startswith(".") or path.name in ("__pycache__", "node_modules"):
        return False
    return not path.is_symlink() and (path.is_dir() or path.suffix in _LEXERS)


def _code(file: Path) -> str:
    text = file.read_text(encoding="utf-8-sig").rstrip()
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    lexer = _LEXERS.get(file.suffix, "text")
    # Without `force`, valid code that Pygments misreads is a warning.
    return f"{fence}{{code-block}} {lexer}\n:force:\n\n{text}\n{fence}"
