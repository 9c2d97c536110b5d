"""The places in a line where a slip could be, and what else could stand at each.

Any option at a site leads to the same site, with the same options. So real code teaches the model
both ways: every option that its author passed over is a planted slip.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from ml.slips.kinds import Choice, Slip, slip_of
from ml.syntax.flow import parts, text_of
from ml.syntax.source import Source

_GROUPS = {
    Choice.COMPARISON: ("== !=", "is,is not", "in,not in", "< <= > >="),
    Choice.LOGIC: ("and or", "&& ||"),
    Choice.ASSIGNMENT: ("= += -= |=",),
}
_OPERATORS = {
    operator: (choice, group)
    for choice, groups in _GROUPS.items()
    for group in (text.encode().split(b"," if "," in text else b" ") for text in groups)
    for operator in group
}
_OFFSETS = (b"", b" + 1", b" - 1")
_LONGEST_PAIR = 200  # bytes of two arguments


class Site(NamedTuple):
    choice: Choice
    start: int  # in bytes
    end: int
    options: list[bytes]  # the first is what is written
    subject: int = -1  # the byte at which the expression ends that the choice is about
    support: float = 0  # for a renaming, how much of the copy is renamed; negative if this is not
    sibling: int = -1  # and the line that it is a copy of
    operand_start: int = -1  # for an offset, the byte at which the expression before it starts

    def slip(self, option: int) -> Slip:
        """What kind it would be, had this option been meant."""
        return slip_of(self.choice, self.options[0], self.options[option])

    def rewrite(self, content: bytes, option: int) -> bytes:
        """The site's line with another option in it."""
        first = content.rfind(b"\n", 0, self.start) + 1
        rest = content[self.end : self.end + 10_000].partition(b"\n")[0]
        return content[first : self.start] + self.options[option] + rest.removesuffix(b"\r")


def syntactic_sites(source: Source, lines: range) -> Iterator[Site]:
    """The sites that the syntax tree shows in these lines."""
    found = _captured_sites(source, source.captures(source.language.choices_query, lines))
    return (site for site in found if source.line_at(site.start) in lines)


def _captured_sites(source: Source, captures: dict[str, list[Node]]) -> Iterator[Site]:
    for node in captures.get("operator", []):
        if found := _OPERATORS.get(written := b" ".join(text_of(node).split())):
            before = node.prev_sibling or node
            options = _first(written, found[1])
            yield Site(found[0], node.start_byte, node.end_byte, options, before.end_byte)
    for node in captures.get("number", []):
        if (written := text_of(node)).isdigit() and len(written) < 8:
            others = [b"%d" % n for n in (int(written) - 1, int(written) + 1) if n >= 0]
            yield Site(Choice.NUMBER, node.start_byte, node.end_byte, [written, *others])
    for node in captures.get("test", []):
        yield from _negation(source, node)
    for node in captures.get("limit", []):
        yield from _offset(source, node)
    for node in captures.get("arguments", []):
        yield from _orders(source, node)


def _first(written: bytes, group: list[bytes] | tuple[bytes, ...]) -> list[bytes]:
    return [written, *(option for option in group if option != written)]


def _negation(source: Source, node: Node) -> Iterator[Site]:
    language = source.language
    negated = node.child_count > 1 and node.children[0].type == language.negation.strip().decode()
    operand = node.children[-1] if negated else node
    if operand.type in language.operands or operand.type == "parenthesized_expression":
        options = _first(language.negation * negated, (b"", language.negation))
        yield Site(Choice.NEGATION, node.start_byte, operand.start_byte, options, operand.end_byte)


def _offset(source: Source, node: Node) -> Iterator[Site]:
    operand, written = node, b""
    if node.child_count == 3 and text_of(node.children[2]) == b"1":
        operand, written = node.children[0], b" %s 1" % text_of(node.children[1])
    if written in _OFFSETS and operand.type in source.language.operands:
        options = _first(written, _OFFSETS)
        end = operand.end_byte
        yield Site(Choice.OFFSET, end, node.end_byte, options, end, operand_start=node.start_byte)


def _orders(source: Source, node: Node) -> Iterator[Site]:
    arguments = parts(node)[:12]
    for one, other in pairwise(arguments):
        if other.end_byte - one.start_byte > _LONGEST_PAIR:
            continue
        texts = text_of(one), text_of(other)
        by_position = not any(
            a.type.startswith(("keyword", "list_s", "dictionary_s")) for a in (one, other)
        )
        if by_position and texts[0] != texts[1]:
            between = source.content[one.end_byte : other.start_byte]
            options = [between.join(texts), between.join(texts[::-1])]
            yield Site(Choice.ORDER, one.start_byte, other.end_byte, options, one.end_byte)
