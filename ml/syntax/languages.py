"""The registry of languages that Riskline parses."""

import posixpath

from ml.syntax.java import JAVA
from ml.syntax.language import Language
from ml.syntax.python import PYTHON

LANGUAGES = {language.suffix: language for language in (PYTHON, JAVA)}
SOURCE_PATTERNS = tuple(f"*{suffix}" for suffix in LANGUAGES)  # as git pathspecs


def language_of(path: str) -> Language | None:
    return LANGUAGES.get(posixpath.splitext(path)[1])
