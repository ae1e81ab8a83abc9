"""Python's symbols, imports and scopes."""

import re
from collections.abc import Iterator
from typing import ClassVar

from kg.families.code.language import Language, Node, Place, Symbol, descendants, part, text

_PATTERNS = (
    "parameters", "lambda_parameters", "pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern",
    "dictionary_splat_pattern", "as_pattern_target", "tuple",
)  # fmt: skip


class Python(Language):
    name = "python"
    call = "call"
    binders: ClassVar[dict[str, str | None]] = {
        "parameters": None, "lambda_parameters": None, "assignment": "left", "for_statement": "left",
        "for_in_clause": "left", "as_pattern": "alias", "named_expression": "name", "function_definition": "name",
        "class_definition": "name",
    }  # fmt: skip

    def find_symbols(self, parent: Node, owner: str) -> Iterator[Symbol]:
        for outer in parent.named_children if parent else []:
            node = part(outer, "definition") or outer
            name = f"{owner}.{text(part(node, 'name'))}".lstrip(".")
            if node.type == "function_definition":
                yield Symbol(name, "function", outer, node, owner)
            elif node.type == "class_definition":
                yield Symbol(name, "type", outer, node, owner, list(self.find_symbols(part(node, "body"), name)))

    def find_imports(self) -> Iterator[tuple[str, Place]]:
        for statement in descendants(self.root, "import_statement", "import_from_statement"):
            source = text(part(statement, "module_name"))
            if dots := len(source) - len(source.lstrip(".")):
                levels_up = dots - 1 if self.file == "__init__.py" else dots
                package = self.module.split(".")[: -levels_up or None]
                source = ".".join([*package, source[dots:]]).strip(".")
            for imported in statement.children_by_field_name("name"):
                name, alias = text(part(imported, "name") or imported), text(part(imported, "alias"))
                if statement.type == "import_statement":
                    yield (alias, (name, "")) if alias else (name.partition(".")[0], (name.partition(".")[0], ""))
                else:
                    yield alias or name, (source, name) if source else (name, "")

    def typed(self, symbol: Symbol) -> Iterator[tuple[str, str]]:
        for parameter in part(symbol.node, "parameters").named_children:
            kind = text(part(parameter, "type")).strip("\"'")
            if symbol.owner and text(parameter) in ("self", "cls"):
                yield text(parameter), symbol.owner
            elif re.fullmatch(r"[\w.]+", kind):
                yield text(parameter.named_children[0]), kind

    def locate(self, names: list[str]) -> Place | None:
        if (start := self.meaning(names[0])) is None:
            return None
        path = [name for name in (start[1], *names[1:]) if name]
        # By convention, what has a capital is a class and what has none is a module.
        split = next((at for at, name in enumerate(path) if name.lstrip("_")[:1].isupper()), len(path) - 1)
        return ".".join([start[0], *path[:split]]), ".".join(path[split:])

    def bound_names(self, holder: Node) -> Iterator[Node]:
        if holder.type == "identifier":
            yield holder
        elif holder.type in _PATTERNS or holder.type.endswith("_parameter"):
            for child in holder.named_children[: None if holder.type in _PATTERNS else 1]:
                yield from self.bound_names(child)
