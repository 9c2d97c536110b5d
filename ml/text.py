"""Text from a repository or a report, made safe to show."""

import unicodedata

# Control and format characters, line separators, and the surrogates that stand for bytes which
# were not UTF-8. They could move a cursor, reverse a line's direction or fail to encode.
_UNSAFE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join("\ufffd" if unicodedata.category(c) in _UNSAFE else c for c in text)
