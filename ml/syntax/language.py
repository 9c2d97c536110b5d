"""What a language's module must provide."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import tree_sitter

from ml.syntax.flow import Flow


@dataclass(frozen=True)
class Language:
    name: str
    suffix: str
    grammar: tree_sitter.Language
    # Captures @function and @class nodes, each with a `name` field, and @prose: what is not code.
    outline: str
    flow: type[Flow]
    # Finds the names that a file defines. Indexing a whole tree cannot afford to parse it.
    defined_names: re.Pattern[bytes]
    # Captures where a slip could be: each @operator, @number and list of @arguments, each
    # expression that is a @test of truth, and each that is an index or a @limit.
    choices: str
    operands: frozenset[str]  # the kinds of node that need no brackets when negated or added to
    negation: bytes
    # What the parser is given in place of a file: as long, and with the same structure.
    eased: Callable[[bytes], bytes] = lambda content: content

    @cached_property
    def choices_query(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.choices)

    @cached_property
    def query(self) -> tree_sitter.Query:
        return tree_sitter.Query(self.grammar, self.outline)
