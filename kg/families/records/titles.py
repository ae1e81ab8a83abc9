"""In a collection of records, a passage that names another record's title refers to it."""

import re
from collections import defaultdict

from kg.graph.builder import Builder
from kg.graph.mentions import Phrases, TokenizedSentence, without_overlaps
from kg.schema import Chunk
from kg.text.plain import match_key
from kg.text.sentences import sentences

# A title that more records share than this names none of them.
_MOST_NAMESAKES = 3
_MOST_WORDS = 12


def add_title_edges(builder: Builder) -> None:
    chunks = builder.chunks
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
            for mention in without_overlaps(phrases.find(TokenizedSentence(text))):
                named = titled[mention.key]
                if mention.text[0].islower() or len(named) > _MOST_NAMESAKES:
                    continue
                if any(other.attributes["record_id"] == chunk.attributes["record_id"] for other in named):
                    continue
                for other in named:
                    builder.add_edge(chunk, other, "see_also", text, 0.9 if len(named) == 1 else 0.7, "spacy")
