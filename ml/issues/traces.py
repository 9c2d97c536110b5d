"""Stack traces, as Python, pytest, IPython, the JVM and Eclipse's debugger print them."""

import re
from dataclasses import dataclass

_PYTHON_FRAME = re.compile(
    r'File "(?P<path>[^"\n]{1,300})", line \d+(?:, in (?P<name>\w+))?'
    r"|^[ \t]{0,20}(?:File )?(?P<short_path>\S{1,300}\.py)"
    r"(?:(?::\d+[:,]?)? in (?:\w+\.)*(?P<short_name>\w+|<)|:\d+:(?=\s|$))",
    re.MULTILINE,
)
# Trackers wrap long lines, so there may be white space before the parenthesis.
_JAVA_FRAME = re.compile(
    r"\bat\s+(?:\S{1,80}/)?(?P<owner>[\w.$]{1,300})\.(?P<name>[\w$<>]{1,200})\s?"
    r"\((?:(?P<file>\w+)\.(?:java|kt|scala|groovy)(?::\d+)?|Unknown Source|Native Method)\)"
    r"|(?<![\w.$])(?P<receiver>[\w.$]{1,300})(?:\((?P<declarer>[\w.$]{1,300})\))?"
    r"\.(?P<method>[\w$<>]{1,200})\([^()\n]{0,300}\) line: \d+"
)
_PYTHON_CHAIN = re.compile(r"During handling of the above exception|The above exception was the")
_JAVA_CHAIN = re.compile(r"\bCaused by:")


@dataclass(frozen=True)
class Frame:
    path: tuple[str, ...]  # its folders, then its name without the suffix
    function: str


def path_parts(path: str) -> tuple[str, ...]:
    """`a/b/c.py` and `a/b/c/__init__.py` are both (a, b, c), as a dotted name would have it."""
    parts = re.split(r"[/\\]+", path.rpartition(".")[0] or path)
    return tuple(parts[:-1] if parts[-1] == "__init__" and len(parts) > 1 else parts)


def frames_in(text: str) -> list[Frame]:
    """Nearest the fault first: the root cause before what it led to, and each from the inside."""
    python = [
        Frame(path_parts(m["path"] or m["short_path"]), m["name"] or m["short_name"] or "")
        for trace in _PYTHON_CHAIN.split(text)
        for m in reversed(list(_PYTHON_FRAME.finditer(trace)))
    ]
    java = [
        _java_frame(m)
        for trace in reversed(_JAVA_CHAIN.split(text))
        for m in _JAVA_FRAME.finditer(trace)
    ]
    return list(dict.fromkeys(Frame(f.path, f.function.strip("<")) for f in python + java))


def _java_frame(match: re.Match[str]) -> Frame:
    *package, nested = (match["owner"] or match["declarer"] or match["receiver"]).split(".")
    classes = nested.split("$")
    method = (match["name"] or match["method"]).removeprefix("lambda$").partition("$")[0]
    return Frame(
        (*package, match["file"] or classes[0]), classes[-1] if method.startswith("<") else method
    )


def without_frames(text: str) -> str:
    return _JAVA_FRAME.sub(" ", _PYTHON_FRAME.sub(" ", text))
