"""Rust's symbols, imports and scopes."""

import re
from collections.abc import Iterator
from typing import ClassVar

from kg.families.code.language import Language, Node, Place, Symbol, descendants, part, text

_TYPE = re.compile(r"(?:&(?:'\w+ )?(?:mut )?)?([\w:]+)(?:<.*>)?", re.S)


class Rust(Language):
    name = "rust"
    binders: ClassVar[dict[str, str | None]] = {
        "parameter": "pattern", "let_declaration": "pattern", "let_condition": "pattern", "for_expression": "pattern",
        "closure_parameters": None, "match_arm": "pattern", "function_item": "name", "use_declaration": "argument",
    }  # fmt: skip

    def find_symbols(self, parent: Node, owner: str) -> Iterator[Symbol]:
        for node in parent.named_children if parent else []:
            name = f"{owner}.{text(part(node, 'name'))}".lstrip(".")
            if node.type == "function_item":
                yield Symbol(name, "function", node, node, owner)
            elif node.type in ("struct_item", "enum_item", "union_item", "trait_item"):
                members = self.find_symbols(part(node, "body"), name) if node.type == "trait_item" else []
                yield Symbol(name, "type", node, node, "", list(members))
            elif node.type == "mod_item" and part(node, "body"):
                yield Symbol(f"mod {name}", "module", node, node, "", list(self.find_symbols(part(node, "body"), name)))
            elif node.type == "impl_item":
                kind = _TYPE.fullmatch(written := text(part(node, "type")))
                own = f"{owner}.{kind[1].rpartition('::')[2] if kind else written}".lstrip(".")
                trait = f"{text(part(node, 'trait'))} for " if part(node, "trait") else ""
                methods = list(self.find_symbols(part(node, "body"), own))
                yield Symbol(f"impl {trait}{own}", "impl", node, node, "", methods)

    def find_imports(self) -> Iterator[tuple[str, Place]]:
        for node in self.root.named_children:
            if node.type == "use_declaration":
                yield from self._used(part(node, "argument"), [])

    def _used(self, node: Node, prefix: list[str]) -> Iterator[tuple[str, Place]]:
        if node.type in ("scoped_use_list", "use_list"):
            path = [*prefix, *filter(None, text(part(node, "path")).split("::"))]
            for item in (part(node, "list") or node).named_children:
                yield from self._used(item, path)
        elif node.type != "use_wildcard":
            path = [*prefix, *text(part(node, "path") if node.type == "use_as_clause" else node).split("::")]
            path = path[:-1] if path[-1] == "self" and len(path) > 1 else path
            yield text(part(node, "alias")) or path[-1], ("::".join(self._absolute(path)), "")

    def _absolute(self, path: list[str]) -> list[str]:
        here = self.module.split("::")
        ups = next((at for at, name in enumerate(path) if name != "super"), len(path))
        if path[0] in ("crate", "self", "super"):
            return [*(here[:1] if path[0] == "crate" else here[: len(here) - ups]), *path[max(1, ups) :]]
        modules = (text(part(node, "name")) for node in self.root.named_children if node.type == "mod_item")
        return [*here, *path] if path[0] in modules else path

    def typed(self, symbol: Symbol) -> Iterator[tuple[str, str]]:
        if symbol.owner:
            yield from ((name, f"self::{symbol.owner}") for name in ("self", "Self"))
        for node in descendants(symbol.node, "parameter", "let_declaration"):
            if kind := _TYPE.fullmatch(text(part(node, "type"))):
                yield text(part(node, "pattern")), kind[1]

    def callee(self, function: Node) -> list[str]:
        written = "".join(text(part(function, "function") if function.type == "generic_function" else function).split())
        if re.fullmatch(r"\w+\.\w+", written):
            # A value's method is known only by the value's type, so an unknown value must not pass for a module.
            return written.split(".") if written[0].islower() else []
        return written.split("::") if re.fullmatch(r"\w+(?:::\w+)*", written) else []

    def locate(self, names: list[str]) -> Place | None:
        if names[0] == "self" and len(names) == 2 and names[1] in self.imports:
            names = names[1:]
        start = self.meaning(names[0])
        if not start and (len(names) == 1 or names[0] in self.imports or names[0][0].isupper()):
            return None
        path = [*start[0].split("::"), *filter(None, [start[1]]), *names[1:]] if start else self._absolute(names)
        split = next((at for at, name in enumerate(path) if name[:1].isupper()), len(path) - 1)
        return ("::".join(path[:split]), ".".join(path[split:])) if split else None
