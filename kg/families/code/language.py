"""What the reader needs to know of a language, and the symbols that it finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

Node = Any
# A module, and a symbol's name in it. An empty name stands for the module itself.
Place = tuple[str, str]


@dataclass(slots=True)
class Symbol:
    # With its type's name before it: "Block.validate".
    name: str
    # "function", "type", or "impl" for a Rust block of methods.
    role: str
    # With its decorators.
    outer: Node
    node: Node
    owner: str = ""
    members: list["Symbol"] = field(default_factory=list)


def text(node: Node) -> str:
    return str(node.text.decode()) if node else ""


def part(node: Node, name: str) -> Node:
    return node.child_by_field_name(name) if node else None


def descendants(node: Node, *types: str) -> Iterator[Node]:
    """The node too, in the order written."""
    stack = [node] if node else []
    while stack:
        if (current := stack.pop()).type in types:
            yield current
        stack += reversed(current.named_children)


class Language:
    """One file's symbols and scopes."""

    name: ClassVar[str]
    call: ClassVar[str] = "call_expression"
    # Each kind of node that binds names inside a function, and its fields that hold them. None is the whole node.
    binders: ClassVar[dict[str, str | None]]

    def __init__(self, root: Node, module: str, file: str) -> None:
        self.root, self.module, self.file = root, module, file
        self.symbols = list(self.find_symbols(root, ""))
        self.defined = {symbol.name for symbol in self.symbols}
        self.imports: dict[str, set[Place]] = {}
        for name, place in self.find_imports():
            self.imports.setdefault(name, set()).add(place)

    def find_symbols(self, parent: Node, owner: str) -> Iterator[Symbol]:
        raise NotImplementedError

    def find_imports(self) -> Iterator[tuple[str, Place]]:
        raise NotImplementedError

    def typed(self, symbol: Symbol) -> Iterator[tuple[str, str]]:
        """The receiver and the parameters whose type is written, each with that type."""
        raise NotImplementedError

    def callee(self, function: Node) -> list[str]:
        """The names of `a.b.c`, or none for anything but a chain of names."""
        names = "".join(text(function).split()).split(".")
        return names if all(name.isidentifier() for name in names) else []

    def locate(self, names: list[str]) -> Place | None:
        """Where a chain of names leads from the top of the file. A name with two meanings leads nowhere."""
        raise NotImplementedError

    def meaning(self, name: str) -> Place | None:
        meanings = self.imports.get(name, set()) | ({(self.module, name)} if name in self.defined else set())
        return next(iter(meanings)) if len(meanings) == 1 else None

    def calls(self, symbol: Symbol) -> Iterator[tuple[int, Place]]:
        """Each call that scope and imports settle, with its line from 0."""
        binders = (binder for binder in descendants(symbol.node, *self.binders) if binder != symbol.node)
        holders = (holder for binder in binders for holder in self._holders(binder))
        bound = [text(name) for holder in holders for name in self.bound_names(holder)]
        types = {name: kind for name, kind in self.typed(symbol) if bound.count(name) <= 1}
        for call in descendants(symbol.node, self.call):
            first, *rest = self.callee(function := part(call, "function")) or [""]
            if first in types and len(rest) == 1:
                owner = self.locate(types[first].replace("::", ".").split("."))
                place = (owner[0], f"{owner[1]}.{rest[0]}") if owner else None
            else:
                place = self.locate([first, *rest]) if first and first not in bound else None
            if place and place[1]:
                yield function.end_point[0], place

    def _holders(self, binder: Node) -> list[Node]:
        key = self.binders[binder.type]
        return [binder] if key is None else list(binder.children_by_field_name(key))

    def bound_names(self, holder: Node) -> Iterator[Node]:
        return descendants(holder, "identifier")
