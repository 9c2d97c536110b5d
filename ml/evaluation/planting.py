"""Planting one mistake in a line of real code.

This shares nothing with the slip head's own list of sites, so it also plants where the head does
not look.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from ml.syntax.flow import Kind, child, parts, text_of
from ml.syntax.source import Source

KINDS = (
    *("comparison", "boolean_operator", "lost_negation", "overwrite", "off_by_one"),
    *("swapped_arguments", "wrong_variable", "half_renamed_copy"),
)

_FLIPS = {
    "comparison": [("==", "!="), ("<", ">"), ("<=", ">="), ("is", "is not"), ("in", "not in")],
    "boolean_operator": [("and", "or"), ("&&", "||")],
    "off_by_one": [("<", "<="), (">", ">=")],
}
_OPERATIONS = ("comparison_operator", "boolean_operator", "binary_expression", "binary_operator")
_NAMES = re.compile(rb"([A-Za-z_]\w*)")


class Mistake(NamedTuple):
    kind: str
    start: int  # in bytes
    end: int
    text: bytes

    def planted_in(self, source: Source) -> bytes:
        return source.content[: self.start] + self.text + source.content[self.end :]


def mistakes(source: Source, lines: list[int]) -> list[Mistake]:
    """Each that could be planted in one of these lines."""
    wanted, found, pending = set(lines), list(_copies(source, lines)), [source.root]
    while pending:
        node = pending.pop()
        span = range(source.line_at(node.start_byte), source.line_at(node.end_byte) + 1)
        if not wanted.isdisjoint(span) and node.type != "string":
            found += _in_node(source, node)
            pending += node.named_children
    return [
        mistake
        for mistake in found
        if source.line_at(mistake.start) in wanted
        and b"\n" not in source.content[mistake.start : mistake.end]
    ]


def _replacing(kind: str, node: Node, text: bytes) -> Mistake:
    return Mistake(kind, node.start_byte, node.end_byte, text)


def _in_node(source: Source, node: Node) -> Iterator[Mistake]:
    tokens = [part for part in node.children if not part.is_named]
    if node.type in _OPERATIONS:
        for token in tokens:
            for kind, pairs in _FLIPS.items():
                for one, other in (*pairs, *(pair[::-1] for pair in pairs)):
                    if token.type == one:
                        yield _replacing(kind, token, other.encode())
            if token.type in ("+", "-") and text_of(child(node, "right")) == b"1":
                yield Mistake("off_by_one", node.children[0].end_byte, node.end_byte, b"")
    elif tokens and tokens[0].type in ("not", "!") and node.child_count == 2:
        yield Mistake("lost_negation", node.start_byte, node.children[1].start_byte, b"")
    elif tokens and tokens[0].type == "+=":
        yield _replacing("overwrite", tokens[0], b"=")
    elif text_of(node) in (b"0", b"1") and not node.children:
        yield _replacing("off_by_one", node, b"%d" % (1 - int(text_of(node))))
    elif node.type == "argument_list":
        plain = [a for a in parts(node) if a.type != "keyword_argument" and "splat" not in a.type]
        for first, second in pairwise(plain):
            between = source.content[first.end_byte : second.start_byte]
            if text_of(first) != text_of(second):
                swapped = text_of(second) + between + text_of(first)
                yield Mistake("swapped_arguments", first.start_byte, second.end_byte, swapped)
    elif node.type == "identifier" and _is_read(node):
        known = _locals_before(source, node)
        for name in sorted(known - {text_of(node)}) if text_of(node) in known else []:
            yield _replacing("wrong_variable", node, name)


def _is_read(node: Node) -> bool:
    parent = node.parent
    if parent is None or "parameter" in parent.type or "pattern" in parent.type:
        return False
    fields = ["name", "attribute", "field", *["left"] * (parent.type not in _OPERATIONS)]
    return all(child(parent, field) != node for field in fields)


def _locals_before(source: Source, node: Node) -> set[bytes]:
    function = source.function_by_line[source.line_at(node.start_byte)]
    return {
        name.partition(b"@")[0]
        for statement in (source.graph(function).statements if function else [])
        if statement.end_byte <= node.start_byte and statement.kind is not Kind.IMPORT
        for name in statement.effects.defines
        if b"." not in name and name not in (b"self", b"cls")
    }


def _copies(source: Source, lines: list[int]) -> Iterator[Mistake]:
    """Where a line differs from one just above in two names or more, one of them is put back."""
    for line in lines:
        ours = _NAMES.split(source.lines[line])
        for above in range(max(line - 4, 0), line):
            theirs = _NAMES.split(source.lines[above])
            if ours[::2] != theirs[::2] or len(ours) < 7:
                continue
            changed = [n for n in range(1, len(ours), 2) if ours[n] != theirs[n]]
            for n in changed if 1 < len(changed) < len(ours) // 2 else []:
                start = source.line_starts[line] + len(b"".join(ours[:n]))
                yield Mistake("half_renamed_copy", start, start + len(ours[n]), theirs[n])
