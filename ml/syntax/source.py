"""One parsed file: its code lines, its functions and their graphs."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from tree_sitter import Node, Parser, Query, QueryCursor

from ml.paths import unreadable_because
from ml.syntax.dependence import Graph, dependences
from ml.syntax.flow import MAX_NESTING, Statement, text_of
from ml.syntax.language import Language
from ml.syntax.languages import language_of

MAX_STATEMENTS = 5000  # in one function; past that it has statements but no dependences

_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_WORD = re.compile(rb"[\w\x80-\xff]")


@dataclass(frozen=True, eq=False)
class Function:
    """It spans `lines[start:end]`, counting from 0."""

    name: str  # with the classes and functions around it: Parser.feed
    start: int
    end: int
    name_line: int  # later than `start` when annotations come first
    node: Node


class Source:
    """Lines end at LF only, as in git. Broken code is read as far as it can be."""

    def __init__(self, content: bytes, language: Language) -> None:
        self.content = content.removeprefix(b"\xef\xbb\xbf")
        self.language = language
        self.root = Parser(language.grammar).parse(language.eased(self.content)).root_node
        self._captures = QueryCursor(language.query).captures(self.root)
        self._graphs: dict[Function | None, Graph] = {}
        self.limits_passed: list[str] = []  # by the graphs built so far

    @cached_property
    def code(self) -> bytes:
        """The content with its comments and docstrings turned to spaces."""
        code = bytearray(self.content)
        for node in self._captures.get("prose", []):
            span = slice(node.start_byte, node.end_byte)
            code[span] = code[span].translate(_BLANKS)
        return bytes(code)

    @cached_property
    def lines(self) -> list[bytes]:
        return self.code.removesuffix(b"\n").split(b"\n")

    def is_code(self, line: int) -> bool:
        """False for a line that is blank, prose or punctuation alone."""
        return line < len(self.lines) and bool(_WORD.search(self.lines[line]))

    @cached_property
    def line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.lines[:-1]), initial=0))

    def line_at(self, byte: int) -> int:
        return bisect_right(self.line_starts, byte) - 1

    def captures(self, query: Query, lines: range) -> dict[str, list[Node]]:
        """What a query finds in the nodes that touch these lines."""
        cursor = QueryCursor(query)
        last = lines.stop - 1
        cursor.set_byte_range(
            self.line_starts[lines.start], self.line_starts[last] + len(self.lines[last]) + 1
        )
        return cursor.captures(self.root)

    @cached_property
    def functions(self) -> list[Function]:
        """In source order, so an outer function comes before those within it."""
        wanted = set(self._captures.get("function", []))
        functions = []
        around: list[tuple[Node, str]] = []
        for node in sorted([*wanted, *self._captures.get("class", [])], key=lambda n: n.start_byte):
            while around and around[-1][0].end_byte <= node.start_byte:
                around.pop()
            name = node.child_by_field_name("name") or node
            around.append((node, text_of(name)[:200].decode(errors="replace")))
            if node in wanted:
                functions.append(
                    Function(
                        name=".".join(part for _, part in around[-4:]),
                        start=self.line_at(node.start_byte),
                        end=self.line_at(node.end_byte - 1) + 1,
                        name_line=self.line_at(name.start_byte),
                        node=node,
                    )
                )
        return functions

    @cached_property
    def function_by_line(self) -> list[Function | None]:
        """The innermost function around each line."""
        owners: list[Function | None] = [None] * len(self.lines)
        for function in self.functions:
            owners[function.start : function.end] = [function] * (function.end - function.start)
        return owners

    def graph(self, function: Function | None) -> Graph:
        """The graph of a function, or of all that lies outside functions."""
        if function not in self._graphs:
            flow = self.language.flow()
            if function:
                flow.function(function.node)
            else:
                flow.body(self.root)
            count, line = len(flow.statements), function.name_line + 1 if function else 1
            if count > MAX_STATEMENTS or flow.is_too_deep:
                limit = (
                    f"{MAX_NESTING} levels deep"
                    if flow.is_too_deep
                    else f"{MAX_STATEMENTS:,} statements long"
                )
                self.limits_passed.append(
                    f"the code from line {line} is over {limit}, so its dependences are left out"
                )
            self._graphs[function] = (
                dependences(flow.statements)
                if count <= MAX_STATEMENTS
                else Graph(flow.statements, [0] * count, [0] * count)
            )
        return self._graphs[function]

    def text(self, statement: Statement) -> bytes:
        return self.code[statement.start_byte : statement.end_byte].rstrip()

    def span(self, statement: Statement) -> range:
        """The lines that hold a statement."""
        last_byte = statement.start_byte + max(len(self.text(statement)) - 1, 0)
        return range(self.line_at(statement.start_byte), self.line_at(last_byte) + 1)


@lru_cache(maxsize=40)  # the files that are scored or ranked are read again to explain the result
def parse(path: str, content: bytes) -> Source | None:
    """None for a language that is not parsed."""
    language = language_of(path)
    return Source(content, language) if language else None


def read_source(path: str, content: bytes | None) -> Source | None:
    """None also for content that is absent, or not worth analysing."""
    return None if content is None or unreadable_because(content) else parse(path, content)
