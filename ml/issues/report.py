"""What an issue's text points at: words, names, paths, stack frames and quoted messages."""

import re
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote

from ml.issues.outline import imports_in, word_runs
from ml.issues.sections import Sections, sections_of
from ml.issues.terms import Terms, count_terms, exact_terms, terms_of, words_in
from ml.issues.traces import Frame, frames_in, path_parts

MAX_CHARACTERS = 65_536  # GitHub's own limit for a body
_MAX_QUOTES = 40
_MAX_NAMES = 200

_TEMPLATE_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_QUALIFIED = re.compile(r"(?<![\w-])[\w-]+(?:[./\\][\w-]+)+", re.ASCII)
_PERMALINK = re.compile(r"/(?:blob|blame)/[^/\s]{1,100}/([^\s#?)]{1,300})(?:\?plain=1)?#L(\d{1,7})")
_CODE_SPAN = re.compile(r"`([^`\n]{1,200})`")
_CODE_LIKE = re.compile(r"\b(?:\w+(?=\()|(?<=\.)\w+|(?=\w*(?:_|[a-z][A-Z]))\w+)", re.ASCII)
# Typographic punctuation, and scripts that put no space between a word and an identifier.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u2000-\u206f\u2e80-\ud7af\uff00-\uffef]+")


def _encoded(text: str) -> bytes:
    return _UNSPACED.sub(r" \g<0> ", text).encode(errors="replace")


def terms_in(text: str) -> Terms:
    return count_terms(_encoded(text))


class Report:
    def __init__(self, title: str | None, body: str | None) -> None:
        self.title = (title or "").strip()[:1000]
        body = (body or "").replace("\r\n", "\n")[:MAX_CHARACTERS]
        self.body = _TEMPLATE_COMMENT.sub("", body)
        self.text = f"{self.title}\n{self.body}".strip()

    @cached_property
    def sections(self) -> Sections:
        return sections_of(self.body)

    @cached_property
    def terms(self) -> Terms:
        return terms_in(f"{self.title}\n{self.text}")  # the title counts twice

    @cached_property
    def title_terms(self) -> Terms:
        return terms_in(self.title)

    @cached_property
    def _opening(self) -> list[str]:
        """People describe the fault first, and give the details after."""
        return f"{self.title} {self.sections.prose}".split()[:80]

    @cached_property
    def opening_terms(self) -> Terms:
        return terms_in(" ".join(self._opening))

    @cached_property
    def zones(self) -> dict[str, Terms]:
        """The terms of each part of the report. A word means more in some than in others."""
        return {
            "title": self.title_terms,
            "opening": self.opening_terms,
            "prose": terms_in(f"{self.title}\n{self.sections.prose}"),
            "code": terms_in(self.sections.code),
            "errors": terms_in(self.sections.errors),
            "names": count_terms(b" ".join(sorted(self.code_words))),
        }

    @cached_property
    def phrases(self) -> list[bytes]:
        """Neighbouring words run together: a `quick fix` may be a `QuickFix` or a `quick_fix`."""
        words = re.findall(rb"[a-z]+", _encoded(" ".join(self._opening)).lower())
        joined = (
            a + b.removesuffix(b"s") for a, b in pairwise(words) if terms_of(a) and terms_of(b)
        )
        return list(dict.fromkeys(joined))[:_MAX_QUOTES]

    @cached_property
    def words(self) -> set[bytes]:
        return set(words_in(_encoded(self.text)))

    @cached_property
    def title_words(self) -> set[bytes]:
        return set(words_in(_encoded(self.title)))

    @cached_property
    def prose_words(self) -> set[bytes]:
        return set(words_in(_encoded(self.sections.prose)))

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
        return exact_terms(sorted(self.words))

    @cached_property
    def frames(self) -> list[Frame]:
        return frames_in(self.text)

    @cached_property
    def mentions(self) -> list[tuple[str, ...]]:
        """Paths and dotted names, in parts."""
        found = dict.fromkeys(_QUALIFIED.findall(self.text))
        return [tuple(re.split(r"[./\\]", mention)[-30:]) for mention in found]

    @cached_property
    def links(self) -> dict[tuple[str, ...], int]:
        """Permalinks: each path's parts, and the line."""
        return {path_parts(unquote(path)): int(n) for path, n in _PERMALINK.findall(self.text)}

    @cached_property
    def used_names(self) -> list[tuple[str, ...]]:
        """What a reproduction imports and uses, in full: `np.sum` as (numpy, sum)."""
        imports = [found for found in imports_in(self.body) if not found.level]
        known = {found.name: found.parts for found in imports}
        used = [(*known.get(first, (first,)), *rest) for first, *rest in self.mentions]
        return list(dict.fromkeys([*(found.parts for found in imports), *used]))[:_MAX_NAMES]

    @cached_property
    def messages(self) -> dict[int, str]:
        """Word runs of its error messages and quoted text."""
        return _runs(self.sections.errors)

    @cached_property
    def wording(self) -> dict[int, str]:
        """Word runs of all of it, since a message is often pasted with nothing to mark it."""
        return _runs(self.text)

    @cached_property
    def code_lines(self) -> list[bytes]:
        """Lines that may have been copied from the source, a diff's included."""
        lines = (line.lstrip("+-> \t").rstrip() for line in self.text.split("\n"))
        found = (line for line in lines if 20 <= len(line) <= 160 and ("(" in line or "=" in line))
        return [line.encode(errors="replace") for line in dict.fromkeys(found)][:_MAX_QUOTES]


def _runs(text: str) -> dict[int, str]:
    return {run: words for line in text.split("\n") for run, words in word_runs(line).items()}
