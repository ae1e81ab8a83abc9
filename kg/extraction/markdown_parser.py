"""markdown-it, set up so that it drops none of an author's words."""

import re

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.dollarmath.index import math_block_dollar
from mdit_py_plugins.footnote import footnote_plugin

from kg.extraction.markdown_html import open_hidden_part

# A list within a list is two levels. Past its limit, the parser would drop text without a word.
MAX_NESTING = 100
# Without a limit, each $$ that never closes would be followed to the end of the file.
_MAX_EQUATION_LINES = 100

_TABLE_TAG = re.compile(r"<(/?)table[\s>]", re.I)
_math_block = math_block_dollar(allow_blank_lines=True)


def make_parser() -> MarkdownIt:
    """Struck-out text keeps its ~~, or it would read as if it held. A footnote's mark stays in the text."""
    options = {"maxNesting": MAX_NESTING + 4, "inline_definitions": True, "store_labels": True}
    parser = MarkdownIt("commonmark", options).enable("table")
    # With these settings "$5 and $10" is not mathematics.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.use(footnote_plugin, inline=False, move_to_end=False).disable("footnote_ref")
    parser.block.ruler.at("math_block", _equation)
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.block.ruler.at("html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]})
    return parser


def _equation(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return _math_block(state, start, min(end, start + _MAX_EQUATION_LINES), silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A row keeps the cells past the header's count, which markdown-it drops."""
    first = len(state.tokens)
    if not rules_block.table(state, start, end, silent):
        return False
    tokens: list[Token] = []
    row = 0
    for token in state.tokens[first:]:
        if token.type == "tr_open":
            row = len(tokens)
        elif token.type == "tr_close" and (lines := tokens[row].map):
            # A cell is three tokens.
            width, cells = (len(tokens) - row - 1) // 3, _cells(getLine(state, lines[0]))
            if len(cells) > width:
                cells = _rejoin_code(cells)
                cells += [""] * (width - len(cells))
                tokens[row + 1 :] = [Token("inline", "", 0, content=cell.strip(), children=[]) for cell in cells]
        tokens.append(token)
    state.tokens[first:] = tokens
    return True


def _cells(line: str) -> list[str]:
    cells = escapedSplit(line.strip())
    return cells[0 if cells[0] else 1 : None if cells[-1] else -1]


def _rejoin_code(cells: list[str]) -> list[str]:
    """A pipe inside a code span, as in `a|b`, does not end the cell."""
    joined, pending, is_open = [], [], False
    for cell in cells:
        pending.append(cell)
        is_open ^= len(re.findall("`+", cell)) % 2 == 1
        if not is_open:
            joined.append("|".join(pending))
            pending = []
    return joined + pending


def _open_tables(source: str) -> int:
    return sum(-1 if slash else 1 for slash in _TABLE_TAG.findall(source))


def _run_to_end_of_table(state: StateBlock, start: int, end: int) -> None:
    """A table that never ends is not searched for again, or each of many would be followed to the end of the file."""
    depth = 0
    for line in range(start, end) if not state.env.get("has_endless_table") else ():
        depth += _open_tables(getLine(state, line))
        if depth <= 0 and line >= state.line - 1:
            state.line = line + 1
            return
    state.env["has_endless_table"] = True


def _html_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A blank line inside a comment, script, style or table does not end the block."""
    found = rules_block.html_block(state, start, end, silent)
    if not found or silent or state.level:
        return found
    token, endless = state.tokens[-1], state.env.setdefault("endless", set())
    added = token.content
    while (ending := open_hidden_part(added)) and ending not in endless:
        if not (close := ending.search(state.src, state.bMarks[state.line])):
            endless.add(ending)
            break
        while state.line < end and (state.bMarks[state.line] < close.end() or not state.isEmpty(state.line)):
            state.line += 1
        added = state.src[close.end() : state.bMarks[state.line]]
    if _open_tables(token.content) > 0:
        _run_to_end_of_table(state, start, end)
    token.content = state.getLines(start, state.line, state.blkIndent, True)
    return True
