"""Python's statements, and what each does with variables."""

import re

import tree_sitter
import tree_sitter_python
from tree_sitter import Node

from ml.syntax.flow import Effects, Flow, Kind, child, parts, text_of
from ml.syntax.language import Language

_JUMPS = {
    "return_statement": Kind.RETURN,
    "raise_statement": Kind.RAISE,
    "break_statement": Kind.BREAK,
    "continue_statement": Kind.CONTINUE,
}
_IMPORTS = {"import_statement", "import_from_statement", "future_import_statement"}
_EXPRESSIONS = {
    "assignment": Kind.ASSIGNMENT,
    "augmented_assignment": Kind.ASSIGNMENT,
    "call": Kind.CALL,
    "await": Kind.CALL,
}
_COMPREHENSIONS = {
    "list_comprehension",
    "set_comprehension",
    "dictionary_comprehension",
    "generator_expression",
}
_TARGET_FIELDS = {
    "assignment": "left",
    "augmented_assignment": "left",
    "named_expression": "name",
    "as_pattern": "alias",
    "for_statement": "left",
}
_COMMENT_LINES = re.compile(rb"\n[ \t]*+#.*+(?:\s*+#.*+)++")
_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")


def _with_comments_joined(content: bytes) -> bytes:
    """At each comment the grammar reads on through all that follow, so a long run would crawl."""

    def joined(run: re.Match[bytes]) -> bytes:
        return b"\n" + run[0][1:].translate(_ONE_LINE) if run[0].count(b"\n") > 50 else run[0]

    return _COMMENT_LINES.sub(joined, content)


def _block(clause: Node | None) -> Node | None:
    return next((part for part in parts(clause) if part.type == "block"), None)


def _variable(node: Node | None) -> bytes | None:
    """The variable that a node is: a name, or an attribute of `self`."""
    if node and node.type == "attribute" and text_of(child(node, "object")) == b"self":
        return b"self." + text_of(child(node, "attribute"))
    return text_of(node) if node and node.type == "identifier" else None


def _owner(node: Node | None) -> bytes | None:
    """The variable that `a.b[c].d` is a part of."""
    while node and not _variable(node) and node.type in ("attribute", "subscript"):
        node = node.named_child(0)
    return _variable(node)


def _bound_names(target: Node | None) -> set[bytes]:
    """The names in a loop target or parameter list, less defaults and annotations."""
    names, pending = set(), [target] if target else []
    while pending:
        node = pending.pop()
        if node.type == "identifier":
            names.add(text_of(node))
        else:
            pending += parts(node)[:1] if node.type.endswith("_parameter") else parts(node)
    return names


class PythonFlow(Flow):
    def body(self, node: Node | None) -> None:
        self.sequence(parts(node))

    def parameters(self, function: Node) -> Effects:
        return Effects(defines=_bound_names(child(function, "parameters")))

    def visit(self, node: Node) -> None:
        kind = node.type
        if kind == "expression_statement":
            self._expression(node)
        elif kind in _JUMPS:
            self.jump(_JUMPS[kind], node, self.effects(node))
        elif kind == "if_statement":
            clauses = [node, *node.children_by_field_name("alternative")]
            otherwise = _block(clauses.pop()) if clauses[-1].type == "else_clause" else None
            self.branches([(c, child(c, "condition"), _block(c)) for c in clauses], otherwise)
        elif kind in ("for_statement", "while_statement"):
            self._loop(node)
        elif kind == "try_statement":
            self._try(node)
        elif kind == "with_statement":
            self.add(Kind.WITH, node, self.effects(parts(node)[0]), until=_block(node))
            self.body(_block(node))
        elif kind == "match_statement":
            self._match(node)
        elif kind == "decorated_definition":
            for part in parts(node):
                self.visit(part)
        elif kind in ("function_definition", "class_definition"):
            self._definition(node)
        elif kind in _IMPORTS:
            names = node.children_by_field_name("name")
            bound = {text_of(child(name, "alias") or name).split(b".")[0] for name in names}
            self.add(Kind.IMPORT, node, Effects(defines=bound))
        elif node.is_error:
            self.body(node)
        else:
            self.add(Kind.OTHER, node, self.effects(node))

    def _expression(self, node: Node) -> None:
        inner = node.named_child(0) or node
        if inner.type == "string":  # a docstring
            return
        effects = self.effects(node)
        method = child(inner, "function")
        if method and method.type == "attribute":
            receiver = _owner(child(method, "object"))
            if receiver and receiver != b"self":
                effects.updates.add(receiver)
        self.add(_EXPRESSIONS.get(inner.type, Kind.OTHER), node, effects)

    def _loop(self, node: Node) -> None:
        condition = child(node, "condition")
        effects = self.effects(condition, child(node, "right"))
        self._assign(child(node, "left"), effects)
        head = self.add(Kind.LOOP, node, effects, until=_block(node))
        otherwise = _block(child(node, "alternative"))
        self.loop(head, _block(node), endless=text_of(condition) == b"True", otherwise=otherwise)

    def _try(self, node: Node) -> None:
        head = self.add(Kind.TRY, node, Effects(), until=_block(node))
        clauses = {part.type: _block(part) for part in parts(node)}
        handlers = [part for part in parts(node) if part.type.startswith("except")]
        self.attempt(
            head, _block(node), handlers, clauses.get("else_clause"), clauses.get("finally_clause")
        )

    def handler(self, node: Node) -> None:
        caught = self.effects(*(part for part in parts(node) if part.type != "block"))
        with self.under(self.add(Kind.HANDLER, node, caught, until=_block(node))):
            self.body(_block(node))

    def _match(self, node: Node) -> None:
        subject = self.effects(*node.children_by_field_name("subject"))
        test = self.add(Kind.CONDITION, node, subject, until=_block(node))
        exits: list[int] = []
        for case in parts(_block(node)):
            patterns = [part for part in parts(case) if part.type == "case_pattern"]
            effects = self.effects(child(case, "guard"))
            _capture(patterns, effects)
            with self.under(test):  # a case is tried only if the one before it failed
                test = self.add(Kind.CASE, case, effects, until=_block(case))
            with self.under(test):
                self.body(_block(case))
            exits += self.frontier
            catches_all = [text_of(p) for p in patterns] == [b"_"] and not child(case, "guard")
            self.frontier = [] if catches_all else [test]
        self.frontier = exits + self.frontier

    def _definition(self, node: Node) -> None:
        effects = self.effects(child(node, "superclasses"))
        effects.defines.add(text_of(child(node, "name")))
        if self.in_function:  # a closure uses the outer variables that it does not shadow
            inner = self.effects(_block(node))
            effects.uses |= inner.uses - inner.defines - self.parameters(node).defines
        self.add(Kind.DEFINITION, node, effects, until=_block(node))
        if node.type == "class_definition" and not self.in_function:
            self.body(_block(node))

    def effects(self, *nodes: Node | None) -> Effects:
        effects = Effects()
        # Each entry holds nodes, and the names that lambdas and comprehensions bind around them.
        scopes: list[tuple[list[Node], set[bytes]]] = [([node for node in nodes if node], set())]
        while scopes:
            pending, shadowed = scopes.pop()
            uses = set()
            while pending:
                node = pending.pop()
                kind = node.type
                if kind == "identifier":
                    uses.add(text_of(node))
                elif kind == "attribute":
                    if name := _variable(node):
                        uses.add(name)
                    else:
                        pending += node.named_children[:1]
                elif kind == "keyword_argument":
                    pending += node.named_children[1:]
                elif kind in _TARGET_FIELDS:
                    target = child(node, _TARGET_FIELDS[kind])
                    pending += self._assign(target, effects)
                    reads_too = kind == "augmented_assignment"
                    pending += (part for part in parts(node) if reads_too or part != target)
                elif kind in ("lambda", "function_definition"):
                    own = _bound_names(child(node, "parameters"))
                    scopes.append((parts(node)[-1:], shadowed | own))
                elif kind in _COMPREHENSIONS:
                    loops = [part for part in parts(node) if part.type == "for_in_clause"]
                    own = {name for loop in loops for name in _bound_names(child(loop, "left"))}
                    # The first iterable is evaluated outside the comprehension's scope.
                    pending += loops[0].children_by_field_name("right") if loops else []
                    scopes.append((parts(node), shadowed | own))
                else:
                    pending += node.named_children
            effects.uses |= uses - shadowed
        return effects

    def _assign(self, target: Node | None, effects: Effects) -> list[Node]:
        """Record a write to a target, and give the parts of it that are read."""
        read, pending = [], [target] if target else []
        while pending:
            node = pending.pop()
            if name := _variable(node):
                effects.defines.add(name)
            elif node.type in ("attribute", "subscript"):
                read.append(node)
                if owner := _owner(node):
                    effects.updates.add(owner)
            else:
                pending += parts(node)
        return read


def _capture(patterns: list[Node], effects: Effects) -> None:
    """In a pattern a bare name is a capture; a dotted one, or a class, is read."""
    captured, pending = set(), list(patterns)
    while pending:
        node = pending.pop()
        children = parts(node)
        if node.type == "identifier":
            captured.add(text_of(node))
        elif node.type == "dotted_name" and len(children) > 1:
            effects.uses.add(text_of(children[0]))
        elif node.type == "class_pattern":
            effects.uses.add(text_of(children[0]).split(b".")[0])
            pending += children[1:]
        else:
            pending += children[1:] if node.type == "keyword_pattern" else children
    effects.defines |= captured
    effects.uses -= captured


PYTHON = Language(
    name="Python",
    suffix=".py",
    grammar=tree_sitter.Language(tree_sitter_python.language()),
    outline="""
        (function_definition) @function
        (class_definition) @class
        (comment) @prose
        (expression_statement . (string) @prose .)
    """,
    flow=PythonFlow,
    defined_names=re.compile(rb"\n[ \t]*(?:def|class|async def) +(\w+)|\n(\w+) *[=:]"),
    choices="""
        (comparison_operator operators: _ @operator)
        (boolean_operator operator: _ @operator)
        (augmented_assignment operator: _ @operator)
        (assignment left: [(identifier) (attribute) (subscript)] . "=" @operator)
        (integer) @number
        (argument_list) @arguments
        (_ condition: (_) @test)
        (boolean_operator (_) @test)
        (conditional_expression "if" . (_) @test)
        (if_clause (_) @test)
        (assert_statement . (_) @test)
        (return_statement (_) @test)
        (subscript subscript: (_) @limit)
        (slice (_) @limit)
        (comparison_operator (_) @limit . ["<" "<=" ">" ">="])
        (comparison_operator ["<" "<=" ">" ">=" "=="] . (_) @limit)
        (call function: (identifier) @name (#eq? @name "range") arguments: (_ (_) @limit))
    """,
    operands=frozenset({"identifier", "attribute", "call", "subscript"}),
    negation=b"not ",
    eased=_with_comments_joined,
)
