"""`replies_to` and `quotes`, within one thread."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kg.graph.model import MAX_EVIDENCE, Tree
from kg.schema import Chunk, Edge
from kg.text.plain import match_key

_MENTION = re.compile(r"(?<!\w)@([\w.-]*\w)")


def thread_edges(tree: Tree) -> Iterator[Edge]:
    posts = {chunk.attributes["post_number"]: chunk for chunk in tree.chunks if chunk.level == "post"}
    within: dict[int, list[Chunk]] = defaultdict(list)
    for chunk in tree.chunks[1:]:
        within[chunk.attributes["post_number"]].append(chunk)
    latest: dict[str, Chunk] = {}
    for number, post in posts.items():
        quotes = list(_quotes(within[number], within))
        yield from (edge for edge, _ in quotes)
        for target, evidence, confidence in _answered(post, within[number], quotes, posts, latest):
            yield Edge(post.chunk_id, target.chunk_id, "replies_to", post.doc_id, evidence, confidence)
        latest[post.attributes["author"].lower()] = post


def _quotes(own: list[Chunk], within: dict[int, list[Chunk]]) -> Iterator[tuple[Edge, int]]:
    """From the words that answer a quotation to the passage that it was taken from."""
    for at, chunk in enumerate(own):
        if chunk.role == "quote":
            number, opening = chunk.attributes["quoted_post"], match_key(chunk.text)[:30]
            originals = [other for other in within[number] if other.role != "quote" and other.text]
            original = next((other for other in originals if opening in match_key(other.text)), originals[0])
            answer = next((other for other in own[at:] if other.role != "quote"), own[0])
            yield Edge(answer.chunk_id, original.chunk_id, "quotes", chunk.doc_id, chunk.text[:MAX_EVIDENCE]), number


def _answered(
    post: Chunk, own: list[Chunk], quotes: list[tuple[Edge, int]], posts: dict[int, Chunk], latest: dict[str, Chunk]
) -> list[tuple[Chunk, str, float]]:
    """The post that the forum says it answers; else those it quotes; else whom it addresses; else the first."""
    if stated := post.attributes.get("reply_to"):
        return [(posts[stated], f"In reply to post {stated}", 1.0)] if stated in posts else []
    said = " ".join(chunk.text for chunk in own if chunk.role != "quote")
    addressed = [(latest[name.lower()], f"@{name}", 0.7) for name in _MENTION.findall(said) if name.lower() in latest]
    opening = [(posts[1], "A reply to the topic", 0.6)] if 1 in posts else []
    return [(posts[number], edge.source_evidence, 0.8) for edge, number in quotes] or addressed[:1] or opening
