"""What the reporter wrote, apart from what a template supplied or a program printed."""

import re
from dataclasses import dataclass

from ml.issues.traces import without_frames

_FENCE = re.compile(r"\s*(```|~~~|\{code|\{noformat)")
_URL = re.compile(r"\bhttps?://\S+")
# These are matched against one line, stripped.
_TEMPLATE = re.compile(
    r"(#{2,6} .{0,60}|\*\*[^*]{1,60}\*\*:?|[-*] \[[ xX]\] .*|</?(details|summary)>.{0,80}"
    r"|_No response_|(Description|(Steps )?to reproduce|(Expected|Actual) \w+):?)$",
    re.IGNORECASE,
)
_VERSION = re.compile(
    r"[-* `]{0,4}[\w.()/*`-]{1,40}"
    r"(( [\w.()/*`,-]{1,20}){0,5}? {0,30}(:|==) {0,30}[`*]{0,2}(v?\d+\.\d.{0,80}|None)"
    r"| {1,40}v?\d+\.\d\S{0,40}( {2,40}\S.{0,60})?)$"
    r"|[-* ]{0,4}(OS|Operating system|Platform|Build id|Browser)\b.{0,30}:",
    re.IGNORECASE,
)
_LOG = re.compile(r"\W{0,3}(\d{2,4}[-/:]\d\d[-/:]\d\d|(DEBUG|INFO|TRACE)\b)")
_TROUBLE = re.compile(r"WARN|ERROR|FATAL|SEVERE|Error|Exception")
_CODE = re.compile(r">>> |\.\.\. |In \[\d|(from \S+ )?import \w|(def|class) \w+[(:]|[\w.]+ ?[=(]")
_ERROR = re.compile(r"(?:Error|Exception|Warning)\b:? (.{12,200})|\"([^\"\n]{15,200})\"")


@dataclass(frozen=True)
class Sections:
    prose: str
    code: str  # with whatever else was pasted, such as output
    errors: str  # messages and quoted text, one a line; they are in the other two as well


def sections_of(body: str) -> Sections:
    """Headings, check lists, version dumps, routine logs, addresses and frames are left out."""
    prose: list[str] = []
    code: list[str] = []
    fenced = False
    for line in _URL.sub(" ", without_frames(body)).split("\n"):
        text = line.strip()
        if _FENCE.match(line) and text.count("```") < 2:
            fenced = not fenced
        elif _LOG.match(text) and len(text) < 400:  # a longer one has lost its line breaks
            code += [text] * bool(_TROUBLE.search(text))
        elif text and not (_VERSION.match(text) or (not fenced and _TEMPLATE.match(text))):
            is_code = fenced or line.startswith(("    ", "\t")) or _CODE.match(text)
            (code if is_code and len(text) < 400 else prose).append(text)
    errors = (match[1] or match[2] for match in _ERROR.finditer(body))
    return Sections("\n".join(prose), "\n".join(code), "\n".join(errors))
