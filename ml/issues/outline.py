"""What a file or a snippet imports, extends and says. Patterns suffice, and forgive fragments."""

import re
import zlib
from typing import NamedTuple

_IMPORT = re.compile(
    r"^[ \t>.]{0,40}(?:from (?P<dots>\.*)(?P<module>[\w.]*) import "
    r"(?:\((?P<listed>[^()]{0,5000})\)|(?P<names>.*))"
    r"|import (?:static )?(?P<whole>[\w.]+)(?: as (?P<alias>\w+)|(?P<java>;))?)",
    re.MULTILINE,
)
_IMPORTED = re.compile(r"#.*|(\w+|\*)(?: as (\w+))?")
_BASES = re.compile(
    r"class \w+\(([^()]{1,300})\)|extends\s+([\w.]+)|implements\s+([\w.,\s]{1,300})"
)
_LITERAL = re.compile(
    r'''"""(?s:.*?)"""|"((?:[^"\\\n]|\\.){0,999}+)"|'((?:[^'\\\n]|\\.){0,999}+)\''''
)
_ADJACENT = re.compile(r"""["'][ +\\]{0,4}\n[ \t+]*f?["']""")  # one message over several lines
_WORDS = re.compile(r"[^\W\d]+")


class Import(NamedTuple):
    level: int  # the dots of a relative import
    parts: tuple[str, ...]
    name: str  # by which the code then knows it; empty after `import a.b`


def imports_in(code: str) -> list[Import]:
    imports = []
    for match in _IMPORT.finditer(code):
        if match["whole"]:
            parts = tuple(match["whole"].split("."))
            imports.append(Import(0, parts, parts[-1] if match["java"] else match["alias"] or ""))
            continue
        module = tuple(filter(None, match["module"].split(".")))
        for name, alias in _IMPORTED.findall(match["listed"] or match["names"] or ""):
            imports += [Import(len(match["dots"]), (*module, name), alias or name)] * bool(name)
    return imports


def bases_in(code: str) -> list[str]:
    """The classes that its classes extend or implement."""
    listed = ",".join(map("".join, _BASES.findall(code)))
    return sorted({base.strip().rpartition(".")[2] for base in listed.split(",")} - {""})


def word_runs(line: str) -> dict[int, str]:
    """Each run of three words, by a hash that ignores case and punctuation."""
    words = list(_WORDS.finditer(line))
    return {
        zlib.crc32(f"{a[0]} {b[0]} {c[0]}".lower().encode()): line[a.start() : c.end()]
        for a, b, c in zip(words, words[1:], words[2:], strict=False)
    }


def literal_runs(code: str) -> set[int]:
    """The word runs of its string literals, docstrings aside."""
    literals = map("".join, _LITERAL.findall(_ADJACENT.sub("", code)))
    return {run for literal in literals if " " in literal for run in word_runs(literal)}
