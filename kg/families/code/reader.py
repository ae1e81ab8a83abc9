"""A source file as a tree of symbols, in blocks that are whole statements and that leave no line out."""

import importlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath

import tree_sitter

from kg.extraction.blocks import Block, Link, Outline, Section
from kg.families.code.go import Go
from kg.families.code.language import Language, Node, Symbol, part
from kg.families.code.lines import source_block, source_blocks
from kg.families.code.python import Python
from kg.families.code.rust import Rust

_LANGUAGES: dict[str, type[Language]] = {".py": Python, ".go": Go, ".rs": Rust}
_LEADING = ("comment", "line_comment", "block_comment", "attribute_item")
# A statement with more lines than this is cut at the statements inside it.
_STATEMENT_LINES = 10
_OVERLAP_LINES = 2
_MOST_NAMES, _SIGNATURE_CHARACTERS = 8, 200


def outline_code(text: str, name: str) -> Outline:
    """The name is the module's and the file's, parted by a slash."""
    module, _, file = name.rpartition("/")
    kind = _LANGUAGES[PurePath(file).suffix.lower()]
    grammar = tree_sitter.Language(importlib.import_module(f"tree_sitter_{kind.name}").language())
    language = kind(tree_sitter.Parser(grammar).parse(text.encode()).root_node, module, file)
    reader = _Reader(text.split("\n"), language)
    head = Block("heading", "", name if kind is Go else module, attributes={"language": kind.name})
    root = Section(head, reader.items(language.symbols, 0, len(reader.lines)), "document", module, "code")
    reader.name_callers_and_callees()
    return Outline(root)


class _Reader:
    def __init__(self, lines: list[str], language: Language) -> None:
        self.lines, self._language = lines, language
        self._functions: list[Section] = []

    def items(self, symbols: list[Symbol], start: int, end: int) -> list[Block | Section]:
        items: list[Block | Section] = []
        for symbol in symbols:
            first, last = max(start, _first_line(symbol.outer)), min(end, _line_after(symbol.outer))
            # One that shares its first line with the one before stays in that one's text.
            if start <= symbol.outer.start_point[0] < last:
                items += [*source_blocks(self.lines, start, first), self._section(symbol, first, last)]
                start = last
        return items + source_blocks(self.lines, start, end)

    def _section(self, symbol: Symbol, start: int, end: int) -> Section:
        members = [member for member in symbol.members if _first_line(member.outer) > symbol.node.start_point[0]]
        head, *rest = self.items(members, start, end) if members else self._statements(symbol, start, end)
        assert isinstance(head, Block)
        head.title, head.role = symbol.name, symbol.role
        section = Section(head, rest, "symbol")
        # A closing brace goes with what it follows, and is no chunk of its own.
        if members and isinstance(brace := rest[-1], Block) and brace.text.strip() == "}":
            rest.pop()
            last = list(section.blocks())[-1]
            last.text = "\n".join(self.lines[last.first_line - 1 : end])
        if symbol.role == "function":
            self._functions.append(section)
            blocks = list(section.blocks())
            for line, (module, name) in self._language.calls(symbol):
                block = next(block for block in reversed(blocks) if block.first_line <= line + 1)
                block.links.append(Link(self.lines[line].strip(), href=f"call:{module}#{name}"))
        return section

    def _statements(self, symbol: Symbol, start: int, end: int) -> list[Block | Section]:
        body = part(symbol.node, "body")
        opening = symbol.node.start_point[0]
        cuts = sorted({start, *(line for line in _cuts(body or symbol.node) if opening < line < end)})
        # The signature keeps the first statement.
        cuts = [start, *cuts[2:]]
        signature = symbol.node.text[: body.start_byte - symbol.node.start_byte if body else None].decode()
        signature = " ".join((signature if body else self.lines[opening]).split())[:_SIGNATURE_CHARACTERS]
        blocks = [source_block(self.lines, *span) for span in zip(cuts, [*cuts[1:], end], strict=True)]
        for block, cut in zip(blocks[1:], cuts[1:], strict=True):
            before = [line.strip()[:_SIGNATURE_CHARACTERS] for line in self.lines[start:cut][-6:] if line.strip()]
            block.context = "\n".join([signature, *before[-_OVERLAP_LINES:]])
        return [*blocks]

    def name_callers_and_callees(self) -> None:
        callees: dict[str, dict[str, None]] = defaultdict(dict)
        callers: dict[str, dict[str, None]] = defaultdict(dict)
        for section in self._functions:
            for link in (link for block in section.blocks() for link in block.links):
                module, _, name = link.href.removeprefix("call:").rpartition("#")
                callees[section.title][name] = None
                if module == self._language.module:
                    callers[name][section.title] = None
        for section in self._functions:
            named = (("Calls", callees[section.title]), ("Called by", callers[section.title]))
            sentences = [f"{how} {', '.join([*names][:_MOST_NAMES])}." for how, names in named if names]
            section.head.context = " ".join(sentences)


def _cuts(parent: Node) -> Iterator[int]:
    """The lines on which statements start, with the comments above them."""
    for node in parent.named_children:
        is_long = node.end_point[0] - node.start_point[0] >= _STATEMENT_LINES
        previous = node.prev_named_sibling
        if node.type not in _LEADING and (previous is None or _line_after(previous) <= node.start_point[0]):
            yield _first_line(node)
        if is_long or node.type == "statement_list":
            yield from _cuts(node)


def _first_line(node: Node) -> int:
    """With the comments and attributes that stand right above it, on lines of their own."""
    while (above := node.prev_named_sibling) and above.type in _LEADING and _line_after(above) == node.start_point[0]:
        if above.prev_sibling and _line_after(above.prev_sibling) > above.start_point[0]:
            break
        node = above
    return int(node.start_point[0])


def _line_after(node: Node) -> int:
    line, column = node.end_point
    return int(line + 1 if column else line)
