"""Recognise a research paper, and outline it: front matter, typed sections and a bibliography."""

import itertools
import re
import statistics
from collections.abc import Iterator
from dataclasses import replace

from kg.extraction.blocks import LEAF, RUN_IN, Block, Outline, nest
from kg.extraction.pdf.continued import join_continued_tables
from kg.extraction.pdf.furniture import drop_furniture
from kg.extraction.pdf.headings import apply_bookmarks
from kg.extraction.pdf.layout import Layout
from kg.extraction.pdf.page import Line, Pdf
from kg.extraction.pdf.paragraphs import Paragraph, mend_across_columns
from kg.families.paper import front
from kg.families.paper.bibliography import are_dated, entry, opens_numbered_list, split_entries
from kg.families.paper.sections import ABSTRACT, KEYWORDS, STANDARD, is_references, type_sections
from kg.families.paper.typography import Typography, link_marks
from kg.graph.topics import SECTION_NUMBER, without_number
from kg.schema import Stated
from kg.text.plain import slug

_MAIN = re.compile(r"introduction|background|(?:materials? and )?methods?|results|discussion|conclusions?", re.I)
_BACK_MATTER = re.compile(
    r"Abstract|Acknowledg|Appendi|Competing|Author|Funding|Abbreviations|Additional files?$"
    r"|Publisher.s note|Affiliation|Supplementa|Supporting information|Conflicts? of interest|Biograph"
    r"|(?:Figure|Table)s$|Figure (?:legend|caption)s",
    re.I,
)
_TOP = 1


def outline_pdf(pdf: Pdf, stated: Stated) -> Outline | None:
    opening = [line.text for page in pdf.pages[:2] for line in page.lines]
    if not _is_paper(opening, [line.text for page in pdf.pages for line in page.lines], stated):
        return None
    first = pdf.pages[0]
    title = front.title_lines(first)
    doi, authors = front.doi(pdf.pages), front.authors(first, title)
    year = front.year(" ".join(line.text for line in first.lines))
    drop_furniture(pdf.pages)
    first.lines = [line for line in first.lines if line not in title]
    for line in (line for page in pdf.pages for line in page.lines):
        # A paper's own links give no column, and its text says where they lead.
        line.links = []
    # A paper captions its tables, and the labels of its charts line up too.
    layout = Layout(pdf.pages, borderless=False)
    head = Block("heading", layout.text(title), front.title_text(title, layout.joiner), lines=list(title))
    blocks = _blocks(layout)
    apply_bookmarks(blocks, pdf.bookmarks)
    _level_headings(blocks)
    blocks = join_continued_tables([block for block in blocks if block.text])
    return _outline(head, _with_front_matter_first(blocks), authors, year, doi)


def outline_text(head: Block, blocks: list[Block], stated: Stated) -> Outline | None:
    headings = [block.title for block in blocks if block.title]
    if not _is_paper(headings[:3], headings, stated):
        return None
    opening = list(itertools.takewhile(lambda block: not block.title, blocks))
    text = " ".join(block.text for block in opening)
    in_bibliography = False
    for at, block in enumerate(blocks):
        if block.kind == "heading":
            in_bibliography = is_references(block.title)
        elif in_bibliography:
            blocks[at] = entry(block.text.removeprefix("• "))
    blocks = [part for block in blocks for part in _split_run_together(block)]
    doi = front.DOI.search(text)
    authors = next((names for block in opening if (names := front.names_in(block.text))), [])
    return _outline(head, blocks, authors, front.year(text), doi[0].lower() if doi else "")


def _split_run_together(block: Block) -> list[Block]:
    """Markdown reads entries on consecutive lines as one paragraph."""
    return [entry(text) for text in re.split(r" (?=\[\d+\] )", block.text)] if block.kind == "reference" else [block]


def _is_paper(opening: list[str], everything: list[str], stated: Stated) -> bool:
    if stated.doc_type:
        return stated.doc_type == "paper"
    has_abstract = any(ABSTRACT.match(text) or KEYWORDS.match(text) or text == "A B S T R A C T" for text in opening)
    has_references = any(map(is_references, everything))
    has_introduction = any(without_number(text).lower() == "introduction" for text in everything)
    is_published = any(front.DOI.search(text) or "arXiv:" in text for text in opening)
    signs = [has_abstract, has_references, has_introduction or is_published]
    return signs.count(True) >= 2 and (has_abstract or is_published)


def _blocks(layout: Layout) -> list[Block]:
    paragraphs = layout.paragraphs()
    typography = Typography(paragraphs, layout.body_size)
    ranked = ((p, typography.heading_rank(p, paragraphs[at + 1 : at + 12])) for at, p in enumerate(paragraphs))
    ranks = {paragraph: rank for paragraph, rank in ranked if rank is not None}
    parts = list(_parts(paragraphs, ranks))
    for heading in ranks:
        heading.role = "heading"
    marked = (typography.mark_asides(text) for text, _ in parts)
    texts = [mend_across_columns(typography.join_equations(text, set(ranks))) for text in marked]
    body = [paragraph for text in texts for paragraph in text]
    brackets = sum(len(re.findall(r"\[\d", paragraph.text)) for paragraph in texts[0])
    is_numbered = any(layout.text(lines)[:1].isdigit() for lines in parts[0][1][:1])
    link_marks(body, cites_by_superscript=brackets < 3 and is_numbered)
    blocks = []
    for text, (_, entries) in zip(texts, parts, strict=True):
        blocks += [_block(layout, paragraph, ranks) for paragraph in text]
        if entries and not (blocks and is_references(blocks[-1].title)):
            blocks.append(Block("heading", "", "References", rank=_TOP))
        blocks += [replace(entry(layout.text(lines)), lines=list(lines)) for lines in entries]
    return blocks


def _parts(
    paragraphs: list[Paragraph], ranks: dict[Paragraph, float]
) -> Iterator[tuple[list[Paragraph], list[list[Line]]]]:
    """Each stretch of text, and the entries of the bibliography after it. A supplement may have its own."""
    starts = [at + 1 for at, p in enumerate(paragraphs[:-1]) if p in ranks and is_references(p.text)]
    done, floats = 0, list[Paragraph]()
    for start in starts or _unheaded_bibliography(paragraphs):
        size = statistics.median(paragraph.size for paragraph in paragraphs[start : start + 3])
        ends = (at for at in range(start + 1, len(paragraphs)) if _ends_bibliography(paragraphs[at], size, ranks))
        end = next(ends, len(paragraphs))
        inside = paragraphs[start:end]
        listed = [p for p in inside if not p.rows and not p.role and _is_set_in(p, size)]
        entries, after = split_entries([line for p in listed for line in p.lines]) if listed else ([], [])
        # "References" in a list of contents, or over advice to authors, heads no entries.
        if start < done or not entries or (start in starts[:-1] and not are_dated(entries)):
            continue
        yield floats + paragraphs[done:start], entries
        left_over = set(after)
        for paragraph in listed:
            paragraph.lines = [line for line in paragraph.lines if line in left_over]
            if not paragraph.lines:
                ranks.pop(paragraph, None)
        done, floats = end, [paragraph for paragraph in inside if paragraph.lines]
    yield floats + paragraphs[done:], []


def _is_set_in(paragraph: Paragraph, size: float) -> bool:
    """An entry's longest line may be an address in other type."""
    return paragraph.lines[0].upright and any(abs(line.size - size) < 0.1 * size for line in paragraph.lines)


def _unheaded_bibliography(paragraphs: list[Paragraph]) -> list[int]:
    firsts = (at for at, p in enumerate(paragraphs) if at > len(paragraphs) / 3 and p.text.startswith(("[1]", "1")))
    lists = (at for at in firsts if opens_numbered_list([line for p in paragraphs[at : at + 40] for line in p.lines]))
    return list(itertools.islice(lists, 1))


def _ends_bibliography(paragraph: Paragraph, size: float, ranks: dict[Paragraph, float]) -> bool:
    if paragraph.lines[0].bold and paragraph.size > 1.15 * size and not paragraph.role and not paragraph.rows:
        return True
    if paragraph not in ranks:
        return False
    return paragraph.size > 1.04 * size or bool(STANDARD.match(paragraph.text) or _BACK_MATTER.match(paragraph.text))


def _block(layout: Layout, paragraph: Paragraph, ranks: dict[Paragraph, float]) -> Block:
    block = layout.block(paragraph)
    if paragraph in ranks:
        block.kind, block.title, block.rank, block.role = "heading", block.text, ranks[paragraph], ""
    elif abstract := ABSTRACT.match(block.text) if block.page <= 2 else None:
        block.kind, block.title, block.rank, block.closed = "paragraph", abstract[0], _TOP, False
    elif block.kind == "heading":
        block.kind, block.title, block.rank = "paragraph", "", LEAF
    elif block.kind == "paragraph" and not block.title and not block.role:
        # In a paper a run-in heading often has no full stop.
        bold = itertools.takewhile(lambda span: span.bold, paragraph.lines[0].spans)
        lead = "".join(span.text for span in bold).strip()
        if len(lead) > 4 and block.text.startswith(lead) and re.match(r" [A-Z]", block.text[len(lead) :]):
            block.run_in(lead)
    return block


def _level_headings(blocks: list[Block]) -> None:
    """Numbers say more of depth than type does, and the standard sections are all at the top."""
    headings = [block for block in blocks if block.kind == "heading"]
    main = [block for block in headings if _MAIN.fullmatch(without_number(block.title))]
    highest = min((block.rank for block in headings), default=0)
    top = statistics.median_low([block.rank for block in main]) if main else highest
    top_depth = min((len(block.bookmark) for block in main if block.bookmark), default=0)
    by_roman = any(block.title.startswith(("II. ", "III. ")) for block in headings)
    is_numbered = any(SECTION_NUMBER.match(block.title) for block in main or headings)
    for block in headings:
        number = match[1] if (match := SECTION_NUMBER.match(block.title)) else ""
        if number and is_numbered:
            is_under_roman = by_roman and not re.fullmatch(r"[IVX]+", number)
            block.rank = _TOP + number.count(".") + (1 if is_under_roman else 0)
        elif number[:1].isdigit() and not block.bookmark and not block.title[-1].isalnum():
            block.kind, block.title, block.rank = "item", "", LEAF
        elif _BACK_MATTER.match(block.title) or is_references(block.title):
            block.rank = _TOP
        elif top_depth and block.bookmark:
            block.rank = _TOP + max(0, len(block.bookmark) - top_depth)
        elif block.rank <= top + 0.01:
            block.rank = _TOP
        block.bookmark = block.bookmark[-1:] if block.rank == _TOP else ()


def _names_a_section(block: Block) -> bool:
    name = without_number(block.title)
    return bool(block.bookmark or STANDARD.fullmatch(name) or SECTION_NUMBER.match(block.title) or name == "Summary")


def _is_front_matter(block: Block, is_before_sections: bool) -> bool:
    if block.kind == "table":
        return block.page == 1 and not block.title
    return is_before_sections or (block.role == "margin" and block.page == 1)


def _with_front_matter_first(blocks: list[Block]) -> list[Block]:
    """Before the first real section, and in the first page's margins, all is front matter: plain text of the root."""
    names = [at for at, b in enumerate(blocks) if b.rank < RUN_IN and b.page <= 2 and _names_a_section(b)]
    start = names[0] if names else next((at for at, b in enumerate(blocks) if len(b.text) > 400 and not b.role), 0)
    matter = [block for at, block in enumerate(blocks) if _is_front_matter(block, at < start)]
    rest = [block for block in blocks if not any(block is other for other in matter)]
    # An abstract may go without its heading.
    prose = [block for block in matter if not re.search(r"©|Copyright|[Ll]icen[sc]e|@", block.text)]
    longest = max(prose, key=lambda block: len(block.text), default=None)
    if names and longest and len(longest.text) > 500 and not any(ABSTRACT.match(block.title) for block in rest):
        longest.title, longest.rank, longest.role, longest.closed = "Abstract", _TOP, "", False
        matter, rest = [block for block in matter if block is not longest], [longest, *rest]
    if rest and rest[0].rank != _TOP:
        rest.insert(0, Block("heading", "", "Main text", rank=_TOP))
    for block in matter:
        block.kind, block.title, block.rank, block.role, block.closed = "paragraph", "", LEAF, "", False
        block.attributes = {} if block.rows else block.attributes
    return matter + rest


def _outline(head: Block, blocks: list[Block], authors: list[str], year: str, doi: str) -> Outline:
    root = nest(head, blocks)
    type_sections(root)
    root.doc_id, root.doc_type = doi or slug(head.title, limit=80) or "untitled", "paper"
    abstracts = [section for section in root.sections if section.section_type == "abstract"][:1]
    inside = (block for section in abstracts for block in section.blocks())
    said = [block.text for block in inside if not block.closed and not block.text.startswith("Keyw")]
    abstract = ABSTRACT.sub("", " ".join(said), count=1).strip()
    facts = {"authors": authors, "year": int(year or 0), "doi": doi, "abstract": abstract}
    head.attributes = {name: value for name, value in facts.items() if value}
    return Outline(root, year)
