"""Read a Discourse topic's JSON."""

from typing import Any

from markdownify import MarkdownConverter
from pydantic import BaseModel, ValidationError

from kg.errors import UnreadableFileError
from kg.families.forum.saved import quotation
from kg.families.forum.thread import Post, Thread
from kg.text.plain import storable


class _Post(BaseModel):
    post_number: int
    cooked: str
    username: str | None = None
    created_at: str = ""
    reply_to_post_number: int | None = None


class _Stream(BaseModel):
    posts: list[_Post]
    stream: list[int] = []


class _Topic(BaseModel):
    title: str
    post_stream: _Stream
    posts_count: int = 0
    id: int = 0
    slug: str = ""


class _Converter(MarkdownConverter):
    def convert_sup(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"^{text}"

    def convert_summary(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text}\n\n"

    def convert_aside(self, el: Any, text: str, parent_tags: set[str]) -> str:
        quoted, title = el.find("blockquote"), el.find(class_="title")
        if "quote" not in el.get("class", []) or not quoted:
            return f"\n\n{text}\n\n"
        said = title.get_text().strip() if title else ""
        author = el.get("data-username") or (said[:-1] if said.endswith(":") else "")
        # The title of a quotation from another topic is that topic's.
        return f"\n\n{'' if author else said}" + quotation(author, self.convert(quoted.decode_contents()))


def read_discourse(text: str) -> Thread:
    try:
        topic = _Topic.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        problem = f"it is not a Discourse topic ({place}: {first['msg']})"
        raise UnreadableFileError(f"{problem}; save the topic's .json page again") from error
    converter = _Converter(heading_style="atx")
    posts = []
    for number, post in sorted({post.post_number: post for post in topic.post_stream.posts}.items()):
        author, date = storable(post.username or ""), storable(post.created_at[:10])
        posts.append(Post(number, author, date, converter.convert(post.cooked), post.reply_to_post_number or 0))
    total = len(topic.post_stream.stream) or topic.posts_count
    path = {"url": storable(f"/t/{topic.slug}/{topic.id}")} if topic.id and topic.slug else {}
    return Thread(storable(topic.title), posts, total, path)
