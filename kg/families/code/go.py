"""Go's symbols, imports and scopes. A module here is a package, which several files share."""

import re
from collections.abc import Iterator
from typing import ClassVar

from kg.families.code.language import Language, Node, Place, Symbol, descendants, part, text

_BUILT_IN = frozenset(
    """any append bool byte cap clear close complex copy delete error float32 float64 imag int int8 int16 int32 int64
    len make max min new panic print println real recover rune string uint uint8 uint16 uint32 uint64
    uintptr""".split()
)


class Go(Language):
    name = "go"
    binders: ClassVar[dict[str, str | None]] = {
        "parameter_declaration": "name", "variadic_parameter_declaration": "name", "short_var_declaration": "left",
        "var_spec": "name", "const_spec": "name", "range_clause": "left", "type_switch_statement": "alias",
    }  # fmt: skip

    def find_symbols(self, parent: Node, owner: str) -> Iterator[Symbol]:
        for node in parent.named_children:
            if node.type in ("function_declaration", "method_declaration"):
                receiver = text(next(descendants(part(node, "receiver"), "type_identifier"), None))
                yield Symbol(f"{receiver}.{text(part(node, 'name'))}".lstrip("."), "function", node, node, receiver)
            elif node.type == "type_declaration" and len(node.named_children) == 1:
                yield Symbol(text(part(node.named_children[0], "name")), "type", node, node)

    def find_imports(self) -> Iterator[tuple[str, Place]]:
        for spec in descendants(self.root, "import_spec"):
            path = text(part(spec, "path")).strip('"`')
            yield text(part(spec, "name")) or re.sub(r"/v\d+$", "", path).rpartition("/")[2], (path, "")

    def typed(self, symbol: Symbol) -> Iterator[tuple[str, str]]:
        for declaration in descendants(symbol.node, "parameter_declaration", "var_spec"):
            if kind := re.fullmatch(r"\*?([\w.]+)(?:\[.*\])?", text(part(declaration, "type"))):
                yield from ((text(name), kind[1]) for name in declaration.children_by_field_name("name"))
        for declaration in descendants(symbol.node, "short_var_declaration"):
            if made := re.match(r"(\w+) := &?([\w.]+)\{", text(declaration)):
                yield made[1], made[2]

    def locate(self, names: list[str]) -> Place | None:
        if len(names) == 1:
            return None if names[0] in _BUILT_IN - self.defined else (self.module, names[0])
        package = self.meaning(names[0])
        return (package[0], names[1]) if package and not package[1] and len(names) == 2 else None
