"""What an issue's text points at: words, names, paths, stack frames and quoted messages."""

import re
from dataclasses import dataclass
from functools import cached_property

from ml.issues.terms import Terms, count_terms, exact_terms, terms_of, words_in

MAX_CHARACTERS = 65_536  # GitHub's own limit for a body
_MAX_QUOTES = 40

_TEMPLATE_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
# As Python prints a frame, or as pytest and IPython do.
_PYTHON_FRAME = re.compile(
    r'File "(?P<path>[^"\n]{1,300})", line \d+(?:, in (?P<name>\w+))?'
    r"|^(?:File )?(?P<short_path>\S{1,300}\.py)(?::\d+:?)? in (?P<short_name>\w+)",
    re.MULTILINE,
)
_JAVA_FRAME = re.compile(r"\bat (?:\S{1,80}/)?([\w.$]{1,300})\.([\w$<>]+) ?\((\w+)\.java:\d+\)")
_QUALIFIED = re.compile(r"(?<![\w-])[\w-]+(?:[./\\][\w-]+)+")
_CODE_SPAN = re.compile(r"`([^`\n]{1,200})`")
_CODE_LIKE = re.compile(r"\b(?:\w+(?=\()|(?<=\.)\w+|(?=\w*(?:_|[a-z][A-Z]))\w+)")
_MESSAGE = re.compile(r"(?:Error|Exception|Warning)\b:? (.{12,200})|\"([^\"\n]{15,200})\"")
_VARIABLE_PART = re.compile(r"'[^']*'|\"[^\"]*\"|\S*[\d/\\=]\S*")


@dataclass(frozen=True)
class Frame:
    path: tuple[str, ...]  # its folders, then its name without the suffix
    function: str


def path_parts(path: str) -> tuple[str, ...]:
    """`a/b/c.py` and `a/b/c/__init__.py` are both (a, b, c), as a dotted name would have it."""
    parts = re.split(r"[/\\]", path.rpartition(".")[0] or path)
    return tuple(parts[:-1] if parts[-1] == "__init__" and len(parts) > 1 else parts)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


class Report:
    def __init__(self, title: str | None, body: str | None) -> None:
        self.title = (title or "").strip()[:1000]
        body = (body or "").replace("\r\n", "\n")[:MAX_CHARACTERS]
        self.text = f"{self.title}\n{_TEMPLATE_COMMENT.sub('', body)}".strip()

    @cached_property
    def terms(self) -> Terms:
        return count_terms(_encoded(f"{self.title}\n{self.text}"))  # the title counts twice

    @cached_property
    def title_terms(self) -> Terms:
        return count_terms(_encoded(self.title))

    @cached_property
    def opening_terms(self) -> Terms:
        """People describe the fault first, and paste logs and versions after."""
        return count_terms(_encoded(" ".join(self.text.split()[:80])))

    @cached_property
    def words(self) -> set[bytes]:
        return set(words_in(_encoded(f"{self.title}\n{self.text}")))

    @cached_property
    def title_words(self) -> set[bytes]:
        return set(words_in(_encoded(self.title)))

    @cached_property
    def word_for_term(self) -> dict[int, bytes]:
        """A whole word of the report for each term that has one, the title's where it can be."""
        words = [*sorted(self.words), *sorted(self.title_words)]
        return {terms[-1]: word for word in words if (terms := terms_of(word))}

    @cached_property
    def code_words(self) -> set[bytes]:
        """Words that are written as code: in backticks, called, dotted or compound."""
        found = _CODE_SPAN.findall(self.text) + _CODE_LIKE.findall(self.text)
        return self.words.intersection(words_in(_encoded(" ".join(found))))

    @cached_property
    def names(self) -> Terms:
        return exact_terms(self.words)

    @cached_property
    def frames(self) -> list[Frame]:
        """Innermost first."""
        python = [
            Frame(path_parts(m["path"] or m["short_path"]), m["name"] or m["short_name"] or "")
            for m in _PYTHON_FRAME.finditer(self.text)
        ]
        java = [
            Frame((*owner.split(".")[:-1], file), method)
            for owner, method, file in _JAVA_FRAME.findall(self.text)
        ]
        return list(dict.fromkeys(python[::-1] + java))

    @cached_property
    def mentions(self) -> list[tuple[str, ...]]:
        """Paths and dotted names, in parts."""
        found = dict.fromkeys(_QUALIFIED.findall(self.text))
        return [tuple(re.split(r"[./\\]", mention)[-30:]) for mention in found]

    @cached_property
    def messages(self) -> list[bytes]:
        """Three-word runs from error messages and quoted text, less the parts that vary."""
        runs = []
        for match in _MESSAGE.finditer(self.text):
            for piece in _VARIABLE_PART.split(match[1] or match[2]):
                words = piece.split()
                runs += [" ".join(words[at : at + 3]) for at in range(len(words) - 2)]
        return [_encoded(run) for run in dict.fromkeys(runs)][:_MAX_QUOTES]

    @cached_property
    def code_lines(self) -> list[bytes]:
        """Lines that may have been copied from the source, a diff's included."""
        lines = (line.lstrip("+-> \t").rstrip() for line in self.text.split("\n"))
        found = (line for line in lines if 20 <= len(line) <= 160 and ("(" in line or "=" in line))
        return [_encoded(line) for line in dict.fromkeys(found)][:_MAX_QUOTES]
