"""Java's statements, and what each does with variables."""

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager

import tree_sitter
import tree_sitter_java
from tree_sitter import Node

from ml.syntax.flow import Effects, Flow, Kind, child, parts, text_of
from ml.syntax.language import Language

_JUMPS = {
    "return_statement": Kind.RETURN,
    "throw_statement": Kind.RAISE,
    "break_statement": Kind.BREAK,
    "continue_statement": Kind.CONTINUE,
}
_SIMPLE = {
    "local_variable_declaration": Kind.ASSIGNMENT,
    "field_declaration": Kind.ASSIGNMENT,
    "constant_declaration": Kind.ASSIGNMENT,
    "assignment_expression": Kind.ASSIGNMENT,
    "update_expression": Kind.ASSIGNMENT,
    "method_invocation": Kind.CALL,
    "explicit_constructor_invocation": Kind.CALL,
    "import_declaration": Kind.IMPORT,
    "package_declaration": Kind.IMPORT,
}
_FUNCTIONS = ("method_declaration", "constructor_declaration", "compact_constructor_declaration")
_TYPES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
_BLOCKS = {
    *("block", "constructor_body", "static_initializer", "class_body", "interface_body"),
    *("enum_body", "enum_body_declarations", "program", "ERROR"),
}
_DECLARERS = {
    *("variable_declarator", "formal_parameter", "catch_formal_parameter"),
    *("resource", "instanceof_expression", "enhanced_for_statement"),
}
_PATTERNS = {"type_pattern", "record_pattern_component", "inferred_parameters"}
_LOOPS = ("while_statement", "for_statement", "enhanced_for_statement")


class JavaFlow(Flow):
    """Each declaration makes a variable of its own, so a local never stands for a field."""

    def __init__(self) -> None:
        super().__init__()
        self._names: ChainMap[bytes, bytes] = ChainMap()
        self._labels: dict[int, bytes] = {}  # by the id of the labelled node

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self._names = self._names.new_child()
        yield
        self._names = self._names.parents

    def body(self, node: Node | None) -> None:
        if node:
            with self._scope():
                self.sequence(parts(node) if node.type in _BLOCKS else [node])

    def parameters(self, function: Node) -> Effects:
        return self.effects(child(function, "parameters"))

    def visit(self, node: Node) -> None:
        kind = node.type
        if kind == "expression_statement":
            self._expression(node)
        elif kind in ("break_statement", "continue_statement"):
            self.jump(_JUMPS[kind], node, Effects(), next(map(text_of, parts(node)), None))
        elif kind in _JUMPS:
            self.jump(_JUMPS[kind], node, self.effects(node))
        elif kind == "if_statement":
            self._if(node)
        elif kind in _LOOPS:
            self._loop(node)
        elif kind == "do_statement":
            self._do(node)
        elif kind == "switch_expression":
            self._switch(node)
        elif kind in ("try_statement", "try_with_resources_statement"):
            self._try(node)
        elif kind == "synchronized_statement":
            self.add(Kind.WITH, node, self.effects(parts(node)[0]), until=child(node, "body"))
            self.body(child(node, "body"))
        elif kind == "labeled_statement":
            self._labelled(node)
        elif kind in _BLOCKS:
            self.body(node)
        elif kind in _TYPES + _FUNCTIONS and not self.in_function:
            self.add(Kind.DEFINITION, node, Effects(), until=child(node, "body"))
            if kind in _TYPES:
                self.body(child(node, "body"))
        else:
            self.add(_SIMPLE.get(kind, Kind.OTHER), node, self.effects(node))

    def _expression(self, node: Node) -> None:
        inner = node.named_child(0) or node
        if inner.type == "switch_expression":
            self._switch(inner)
            return
        effects = self.effects(node)
        receiver = self._owner(child(inner, "object"))
        # By convention a capital starts a class or a constant, which a call does not change.
        if receiver and not receiver.removeprefix(b"this.")[:1].isupper():
            effects.updates.add(receiver)
        self.add(_SIMPLE.get(inner.type, Kind.OTHER), node, effects)

    def _if(self, node: Node) -> None:
        arms = []
        rest: Node | None = node
        while rest and rest.type == "if_statement":
            arms.append((rest, child(rest, "condition"), child(rest, "consequence")))
            rest = child(rest, "alternative")
        self.branches(arms, rest)

    def _loop(self, node: Node) -> None:
        body, condition = child(node, "body"), child(node, "condition")
        with self._scope():
            if node.type == "enhanced_for_statement":
                effects, endless = self.effects(child(node, "value")), False
                self._declare(child(node, "name"), effects)
            else:
                effects = self.effects(*(part for part in parts(node) if part != body))
                endless = text_of(condition).strip(b"() ") in (b"", b"true")
            head = self.add(Kind.LOOP, node, effects, until=body)
            self.loop(head, body, endless=endless, label=self._labels.get(node.id))

    def _do(self, node: Node) -> None:
        first, condition = len(self.statements), child(node, "condition")
        self.body(child(node, "body"))
        labels = (None, self._labels.get(node.id))
        self.frontier = self.frontier + self.land(Kind.CONTINUE, first - 1, labels)
        test = self.add(Kind.LOOP, condition or node, self.effects(condition))
        self.statements[first].predecessors = [*self.statements[first].predecessors, test]
        for statement in self.statements[first:test]:
            statement.guards += (test,)
        self.frontier = self.frontier + self.land(Kind.BREAK, first - 1)

    def _labelled(self, node: Node) -> None:
        label, statement = text_of(parts(node)[0]), parts(node)[-1]
        self._labels[statement.id] = label
        before = len(self.statements) - 1
        self.body(statement)
        self.frontier = self.frontier + self.land(Kind.BREAK, before, (label,))

    def _switch(self, node: Node) -> None:
        block = child(node, "body")
        head = self.add(Kind.CONDITION, node, self.effects(child(node, "condition")), until=block)
        exits, unmatched = [], [head]
        entered: list[int] = []  # the labels from which control falls through to here
        self.frontier = []
        with self._scope():
            for group in parts(block):
                for label in (part for part in parts(group) if part.type == "switch_label"):
                    falling, self.frontier = self.frontier, [head]
                    with self.under(head):
                        case = self.add(Kind.CASE, label, self.effects(label))
                    entered = [*entered, case] if falling else [case]
                    self.frontier = [*falling, case]
                    if text_of(label).endswith(b"default"):
                        unmatched = []
                with self.under(*entered):
                    self.sequence(part for part in parts(group) if part.type != "switch_label")
                if group.type == "switch_rule":  # `case 1 ->` never falls through
                    exits += self.frontier
                    self.frontier = []
        self.frontier = exits + self.frontier + unmatched + self.land(Kind.BREAK, head)

    def _try(self, node: Node) -> None:
        body = child(node, "body")
        handlers = [part for part in parts(node) if part.type == "catch_clause"]
        cleanup = next((parts(p)[-1] for p in parts(node) if p.type == "finally_clause"), None)
        with self._scope():
            head = self.add(Kind.TRY, node, self.effects(child(node, "resources")), until=body)
            self.attempt(head, body, handlers, None, cleanup)

    def handler(self, node: Node) -> None:
        body = child(node, "body")
        with self._scope():
            head = self.add(Kind.HANDLER, node, self.effects(parts(node)[0]), until=body)
            with self.under(head):
                self.body(body)

    def _declare(self, name: Node | None, effects: Effects) -> None:
        if name:
            is_field = not self.in_function and len(self._names.maps) <= 3
            unique = b"%s@%d" % (text_of(name), name.start_byte)
            variable = b"this." + text_of(name) if is_field else unique
            self._names[text_of(name)] = variable
            effects.declares.add(variable)
            effects.defines.add(variable)

    def _variable(self, node: Node | None) -> bytes | None:
        """The variable that a node is: a local, or a field with or without `this`."""
        if node and node.type == "field_access" and text_of(child(node, "object")) == b"this":
            return b"this." + text_of(child(node, "field"))
        if node and node.type == "identifier":
            name = text_of(node)
            for names in self._names.maps:  # ChainMap's own lookup is several times slower
                if name in names:
                    return names[name]
            return b"this." + name
        return None

    def _owner(self, node: Node | None) -> bytes | None:
        """The variable that `a.b[c].d` is a part of."""
        while node and not self._variable(node) and node.type in ("field_access", "array_access"):
            node = node.named_child(0)
        return self._variable(node)

    def effects(self, *nodes: Node | None) -> Effects:
        effects = Effects()
        # In source order, so that a name is declared before it is used. None closes a scope.
        pending: list[Node | None] = [node for node in reversed(nodes) if node]
        while pending:
            node = pending.pop()
            if node is None:
                self._names = self._names.parents
                continue
            kind, children = node.type, node.named_children
            if kind in ("identifier", "field_access"):
                if name := self._variable(node):
                    effects.uses.add(name)
                children = [] if name else children[:1]
            elif kind in ("method_invocation", *_FUNCTIONS):
                method = child(node, "name")
                children = [part for part in children if part != method]
            elif kind in ("assignment_expression", "update_expression"):
                children = self._assign(node, effects)
            elif kind in _DECLARERS:
                declared = child(node, "name")
                self._declare(declared, effects)
                children = [part for part in children if part != declared]
            elif kind in _PATTERNS:
                for part in children:
                    self._declare(part if part.type == "identifier" else None, effects)
                children = []
            elif kind in ("lambda_expression", "class_body", "block"):
                self._names = self._names.new_child()
                pending.append(None)
                if kind == "lambda_expression" and children[0].type == "identifier":
                    self._declare(children[0], effects)
            pending += reversed(children)
        return effects

    def _assign(self, node: Node, effects: Effects) -> list[Node]:
        """Record the write that an assignment makes, and give the parts of it that are read."""
        children = parts(node)
        if name := self._variable(children[0]):
            effects.defines.add(name)
            return children[1:] if text_of(child(node, "operator")) == b"=" else children
        if owner := self._owner(children[0]):
            effects.updates.add(owner)
        return children


JAVA = Language(
    name="Java",
    suffix=".java",
    grammar=tree_sitter.Language(tree_sitter_java.language()),
    outline=f"""
        [{" ".join(f"({kind})" for kind in _FUNCTIONS)}] @function
        [{" ".join(f"({kind})" for kind in _TYPES)}] @class
        [(line_comment) (block_comment)] @prose
    """,
    flow=JavaFlow,
    defined_names=re.compile(
        rb"\n[ \t]*(?:(?:public|protected|private|static|final|abstract) )*"
        rb"(?:class|interface|enum|record) +(\w+)"
        rb"|\n[ \t]*(?:public|protected|private|static) [^=;(\n]{0,200}?(\w+) *[(=;]"
    ),
    choices="""
        (binary_expression operator: _ @operator)
        (assignment_expression operator: _ @operator)
        (decimal_integer_literal) @number
        (argument_list) @arguments
        (_ condition: (parenthesized_expression (_) @test))
        (ternary_expression condition: (_) @test)
        (binary_expression left: (_) @test operator: ["&&" "||"] right: (_) @test)
        (return_statement (_) @test)
        (array_access index: (_) @limit)
        (dimensions_expr (_) @limit)
        (binary_expression left: (_) @limit operator: ["<" "<=" ">" ">="] right: (_) @limit)
        (binary_expression operator: "==" right: (_) @limit)
        (method_invocation
            name: (_) @name (#any-of? @name "substring" "charAt" "get" "subList" "remove")
            arguments: (_ (_) @limit))
    """,
    operands=frozenset({"identifier", "field_access", "method_invocation", "array_access"}),
    negation=b"!",
)
