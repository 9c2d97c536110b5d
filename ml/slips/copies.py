"""Sites in a line that is a near copy of one close by: a name that was, or was not, renamed."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice

from ml.slips.kinds import Choice
from ml.slips.sites import Site
from ml.slips.stream import Stream, is_name, is_value, split_name
from ml.syntax.source import Source

_NEARBY = [step * way for step in range(1, 13) for way in (-1, 1)]  # lines
_TOKENS = range(4, 60)  # in a line worth comparing

Renaming = tuple[bytes, bytes]  # in lower case


def renaming_sites(source: Source, stream: Stream, lines: list[int]) -> Iterator[Site]:
    @cache
    def read(line: int) -> tuple[int, list[bytes], list[bytes]]:
        """Its first token's number, its tokens, and their shape: them without names or values."""
        if not 0 <= line < len(source.lines):
            return 0, [], []
        start = source.line_starts[line]
        first = stream.at(start)
        tokens = stream.tokens[first : stream.at(start + len(source.lines[line]))]
        return first, tokens, [b"" if is_value(token) else token for token in tokens]

    for line in lines:
        first, tokens, shape = read(line)
        function = source.function_by_line[line]
        if len(tokens) not in _TOKENS or (function and function.name_line == line):
            continue
        found: dict[tuple[int, bytes], Site] = {}
        for step in islice((step for step in _NEARBY if read(line + step)[2] == shape), 2):
            pairs = list(zip(read(line + step)[1], tokens, strict=True))
            # A copied block renames in its other lines too.
            around = [
                pair
                for near in (line - 2, line - 1, line + 1, line + 2)
                if abs(near - line) < abs(step) and read(near)[2] == read(near + step)[2]
                for pair in zip(read(near + step)[1], read(near)[1], strict=True)
            ]
            for place, option, support in _expectations(pairs, around):
                start = stream.starts[first + place]
                end, options = start + len(tokens[place]), [tokens[place], option]
                site = Site(
                    Choice.RENAMING, start, end, options, support=support, sibling=line + step
                )
                found.setdefault((place, option), site)
        yield from found.values()


def _expectations(
    pairs: list[tuple[bytes, bytes]], around: list[tuple[bytes, bytes]]
) -> Iterator[tuple[int, bytes, int]]:
    """Where the other tokens' renaming would apply: the place, what is not written, the support."""
    own = [_renaming(*pair) for pair in pairs]
    renamings = Counter(filter(None, [*own, *(_renaming(*pair) for pair in around)]))
    for place, (original, written) in enumerate(pairs):
        for renaming, count in renamings.items() if is_name(original) else []:
            support = count - (renaming == own[place])
            if support and (renamed := _renamed(original, renaming)) and renamed != original:
                if written == renamed:
                    yield place, original, support
                elif written == original:
                    yield place, renamed, -support


def _renaming(old: bytes, new: bytes) -> Renaming | None:
    """minWidth to minHeight renames width to height."""
    if old == new:
        return None
    ours, theirs = (split_name(name) for name in (old, new))
    for end in (0, -1):
        while min(len(ours), len(theirs)) > 1 and ours[end] == theirs[end]:
            del ours[end], theirs[end]
    if not ours or not theirs:
        return None
    return b" ".join(ours).lower(), b" ".join(theirs).lower()


def _renamed(name: bytes, renaming: Renaming) -> bytes | None:
    pieces = split_name(name)
    old, new = (text.split() for text in renaming)
    lowered, offset = [piece.lower() for piece in pieces], 0
    for index, piece in enumerate(pieces):
        offset = name.index(piece, offset)
        if lowered[index : index + len(old)] == old:
            end = offset
            for taken in pieces[index : index + len(old)]:
                end = name.index(taken, end) + len(taken)
            if name.isupper() or b"_" in name:
                text = b"_".join(new).upper() if name.isupper() else b"_".join(new)
            else:
                text = b"".join(part.title() for part in new)
            text = (
                text[:1].upper() + text[1:] if piece[:1].isupper() else text[:1].lower() + text[1:]
            )
            return name[:offset] + text + name[end:]
        offset += len(piece)
    return None
