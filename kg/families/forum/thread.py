"""Outline a thread: a section for each post, with what it quotes set apart and credited."""

import itertools
import re
from dataclasses import dataclass, field

from kg.extraction.blocks import LEAF, Block, Outline, Section, nest
from kg.extraction.markdown import read_markdown
from kg.schema import Metadata
from kg.text.plain import match_key, slug

# "alice:", "alice wrote:" or "alice said:", on a line before a quotation.
_CREDIT = re.compile(r"@?([\w.-]{1,40})(?: wrote| said)?:")
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?")
_LEAST_LETTERS = 12


@dataclass(slots=True)
class Post:
    number: int
    author: str
    date: str
    markdown: str
    reply_to: int = 0


@dataclass(slots=True)
class Thread:
    title: str
    posts: list[Post]
    # How many posts the forum has, if the export says.
    total: int = 0
    facts: Metadata = field(default_factory=dict)


def outline_thread(thread: Thread) -> Outline:
    held, total = len(thread.posts), max(thread.total, len(thread.posts))
    facts = thread.facts | {"posts_exported": held, "posts_total": total}
    root = Section(Block("heading", "", thread.title, attributes=facts), level="document")
    root.doc_id, root.doc_type = slug(thread.title, limit=80) or "thread", "thread"
    written: list[tuple[Post, str]] = []
    for post in thread.posts:
        section = _section(post, thread.title, written)
        root.items.append(section)
        written.append((post, match_key(" ".join(b.text for b in section.blocks() if b.role != "quote"))))
    partial = [f"only {held} of the thread's {total} posts are in this export"] if held < total else []
    return Outline(root, problems=partial)


def _section(post: Post, topic: str, written: list[tuple[Post, str]]) -> Section:
    blocks: list[Block] = []
    for is_quoted, run in itertools.groupby(read_markdown(post.markdown), lambda block: block.is_quoted):
        said = list(run)
        blocks += _quotation(said, blocks, written) if is_quoted else said
    about = {"author": post.author, "post_number": post.number, "date": post.date, "topic": topic}
    head = Block("heading", "", f"Post {post.number} by {post.author}" if post.author else f"Post {post.number}")
    head.attributes = {"reply_to": post.reply_to} if post.reply_to else {}
    for block in (head, *blocks):
        block.attributes = about | block.attributes
    section = nest(head, blocks)
    section.level = "post"
    return section


def _quotation(quoted: list[Block], before: list[Block], written: list[tuple[Post, str]]) -> list[Block]:
    """One that an earlier post holds is not indexed again. One with no known author is the poster's own text."""
    credit = _CREDIT.fullmatch(before[-1].text) if before else None
    text = "\n".join(block.text for block in quoted)
    pieces = [key for line in text.split("\n") for piece in _ELLIPSIS.split(line) if (key := match_key(piece))]
    is_telling = bool(credit) or sum(map(len, pieces)) >= _LEAST_LETTERS
    sources = [post for post, said in written if is_telling and pieces and all(piece in said for piece in pieces)]
    credited = credit[1].lower() if credit else None
    source = min(sources, key=lambda post: post.author.lower() != credited, default=None)
    # Unless they have posted, the word before a colon may be any word.
    is_credited = credit and (before[-1].has_picture or any(post.author.lower() == credited for post, _ in written))
    if not source and not is_credited:
        return quoted
    if is_credited:
        before.pop()
    block = Block("paragraph", text, rank=LEAF, closed=True, role="quote" if source else "quotation")
    block.attributes = {"author": source.author if source else credit[1] if credit else ""}
    block.attributes |= {"quoted_post": source.number} if source else {}
    return [block]
