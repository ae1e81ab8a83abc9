"""Read a thread that was saved as Markdown."""

import re

from kg.extraction.markdown import fenced_lines
from kg.extraction.properties import split_properties
from kg.families.forum.thread import Post, Thread

_DATE = r"(?P<date>\d{4}-\d\d-\d\d)"
# A changelog has versions where a thread has names.
_NAME = r"@?(?!\w* ?v?\d+\.\d)(?P<author>[\w.-]+(?: [\w.-]+){0,2})"
_POST_HEADS = (
    # **alice** (2022-01-05):
    re.compile(rf"^\*\*{_NAME}\*\* \({_DATE}[^)\n]*\):?[ \t]*$", re.M),
    # alice | 2022-01-05 10:00:00 UTC | #2, as Discourse's /raw pages have it
    re.compile(rf"^{_NAME} \| {_DATE}[^|\n]*\| #(?P<number>\d{{1,6}})[ \t]*$", re.M),
    # ## Post 2 by alice (2022-01-05)
    re.compile(rf"^#+ (?:Post|Reply) #?(?P<number>\d{{1,6}}) (?:by|[—–-]) {_NAME}(?:,? \(?{_DATE}.*)?$", re.M),
)
_LEFT_OUT = re.compile(r"^[*_]*\((\d{1,6}) more (?:repl|post)\w+ not shown\)[*_]*[ \t]*$", re.M)
_REPLIES = re.compile(r"^#+ Replies[ \t]*$", re.M)
_QUOTE_TAG = re.compile(r"\[quote(?:=[\"“]?([\w.-]+)[^\]\n]*)?\]((?:(?!\[quote).)*?)\[/quote\]", re.S)


def read_saved_thread(text: str) -> Thread | None:
    properties, body = split_properties(text)
    heads = max((list(pattern.finditer(body)) for pattern in _POST_HEADS), key=len)
    if heads and (fenced := fenced_lines(body)):
        heads = [head for head in heads if body.count("\n", 0, head.start()) not in fenced]
    if len(heads) < 2 and not {"topic_id", "posts_count"} & properties.keys():
        return None
    opening = _REPLIES.sub("", body[: heads[0].start()] if heads else body)
    heading = re.match(r"\s*# (.+)\n", opening)
    opening = opening[heading.end() :] if heading else opening
    posts = []
    if opening.strip("\n -"):
        number = 0 if heads and heads[0].groupdict().get("number") == "1" else 1
        posts.append(Post(number, properties.get("author", ""), properties.get("date", "")[:10], opening))
    for head, following in zip(heads, [*heads[1:], None], strict=False):
        said = _LEFT_OUT.sub("", body[head.end() : following.start() if following else None])
        number = int(head.groupdict().get("number") or len(posts) + 1)
        posts.append(Post(number, head["author"], head["date"] or "", re.sub(r"\n-{3,}\s*$", "", said)))
    for post in posts:
        post.markdown = _QUOTE_TAG.sub(lambda tag: quotation(tag[1] or "", tag[2]), post.markdown)
    stated = properties.get("posts_count", "")
    total = int(stated) if re.fullmatch(r"\d{1,9}", stated) else len(posts) + sum(map(int, _LEFT_OUT.findall(body)))
    first_words = " ".join(posts[0].markdown.split()[:12]) if posts else ""
    title = properties.get("title") or (heading[1].strip() if heading else first_words)
    return Thread(title, posts, total, {key: properties[key] for key in ("url", "category") if properties.get(key)})


def quotation(author: str, markdown: str) -> str:
    """As Discourse shows one: the author's picture and name, then the quoted lines."""
    lines = "\n".join(f"> {line}" for line in markdown.strip().split("\n"))
    return f"\n\n![](avatar) `{author}`:\n\n{lines}\n\n" if author else f"\n\n{lines}\n\n"
