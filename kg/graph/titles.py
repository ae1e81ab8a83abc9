"""In a collection of records, a passage that names another record's title refers to it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kg.extraction.sentences import sentences
from kg.graph.mentions import Phrases, Sentence, without_overlaps
from kg.graph.model import MAX_EVIDENCE
from kg.schema import Chunk, Edge, match_key

# A title that more records share than this names none of them.
_MOST_NAMESAKES = 3
_MOST_WORDS = 12


def title_edges(chunks: list[Chunk]) -> Iterator[Edge]:
    titled: dict[str, list[Chunk]] = defaultdict(list)
    names = {}
    for chunk in chunks[1:]:
        # "Mercury (planet)" is written "Mercury".
        name = re.sub(r" \([^)]*\)$", "", chunk.title)
        if len(match_key(name)) > 2 and name.count(" ") < _MOST_WORDS:
            titled[match_key(name)].append(chunk)
            names[name] = match_key(name)
    phrases = Phrases((key, name) for name, key in names.items())
    for chunk in chunks[1:]:
        for text in sentences(chunk.body):
            for mention in without_overlaps(phrases.find(Sentence(text))):
                named = titled[mention.key]
                if mention.text[0].islower() or len(named) > _MOST_NAMESAKES:
                    continue
                if any(other.attributes["record_id"] == chunk.attributes["record_id"] for other in named):
                    continue
                confidence = 0.9 if len(named) == 1 else 0.7
                for other in named:
                    yield Edge(
                        chunk.chunk_id,
                        other.chunk_id,
                        "see_also",
                        chunk.doc_id,
                        text[:MAX_EVIDENCE],
                        confidence,
                        "spacy",
                    )
