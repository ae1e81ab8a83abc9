"""Questions made from the documents' own words: fields, headings, defined terms, references and sentences."""

import random
import re
from collections.abc import Iterator

from kg.family import family_of, topic_title
from kg.schema import Chunk
from kg.text.fields import field_number
from kg.text.sentences import sentences
from kg.text.terms import terms
from kg.training.corpus import Corpus

_OF_A_FIELD = (
    "What goes in {field} of {document}?", "{document} {field}", "what is {field} on my {document}",
    "what does {field} of a {document} mean", "how do I fill in {field} on {document}",
)  # fmt: skip
_OF_A_TOPIC = ("What is {}?", "what counts as {}", "{} rules", "how does {} work", "explain {}")
_OPENINGS = ("", "", "", "what about ", "how do I ", "do I ", "is ", "when ", "can ", "why ")
_FIRST_PERSON = {"you": "I", "your": "my", "yourself": "myself"}
_POINTING = re.compile(r"\b[Ss]ee\b.*|\(.*?\)|\b[Ff]or (?:more )?(?:information|details)(?: about| on)?")
_SENTENCES = 3


def asked_of(corpus: Corpus, chunk: Chunk, chance: random.Random) -> Iterator[str]:
    entry = corpus.tree.field_of(chunk)
    fields = [name.replace("_", " ") for name in (entry.canonical_ids if entry else []) if _is_numbered(name)]
    said = [text for text in sentences(chunk.body or chunk.text) if len(text.split()) >= 6]
    heading = (chunk.title or (chunk.breadcrumb or [""])[-1]).rstrip(".:— ")

    def setting() -> str:
        """Words that say where the question belongs, as people often add."""
        if fields and chance.random() < 0.6:
            template = chance.choice(("{} {}", "{1} of {0}", "{1} on my {0}"))
            return template.format(_typed_name(chunk, chance), chance.choice(fields))
        return chance.choice(("", "", heading.lower(), _typed_name(chunk, chance)))

    if fields and chunk is entry and chunk.body:
        for template in chance.sample(_OF_A_FIELD, 2):
            yield template.format(field=chance.choice(fields), document=_typed_name(chunk, chance))
    if topic := topic_title(chunk):
        yield about(topic, chance)
    elif chunk.title and chunk.body:
        yield f"{heading} {chance.choice([_typed_name(chunk, chance), *chunk.breadcrumb[-1:]])}".lower()
    for sentence in [*said[:1], *chance.sample(said[1:], min(_SENTENCES - 1, len(said[1:])))]:
        parts = [_thinned(corpus, sentence, chance), setting()]
        chance.shuffle(parts)
        yield (chance.choice(_OPENINGS) + " ".join(parts).strip() + chance.choice(("", "?"))).strip()


def about(topic: str, chance: random.Random) -> str:
    return chance.choice(_OF_A_TOPIC).format(topic.lower())


def defined_terms(corpus: Corpus, chance: random.Random) -> Iterator[tuple[str, str]]:
    from kg.graph.definitions import definitions_in

    for name in sorted({edge.start for edge in corpus.edges if edge.edge_type == "defines"} & corpus.chunks.keys()):
        chunk = corpus.chunks[name]
        for definition in definitions_in(corpus.tree, chunk, sentences(chunk.text)):
            yield name, chance.choice(("what does {} mean", "definition of {}")).format(definition.term.lower())


def reference_words(corpus: Corpus) -> Iterator[tuple[str, str]]:
    """The sentence that points at a passage says, in other words, what one would look there for."""
    for edge in corpus.edges:
        is_usable = edge.end in corpus.chunks and (edge.start in corpus.held_out) == (edge.end in corpus.held_out)
        if edge.edge_type == "see_also" and is_usable:
            words = _POINTING.sub("", edge.source_evidence).strip(" ,;.").split()
            if 4 <= len(words) <= 30:
                yield edge.end, " ".join(_FIRST_PERSON.get(word.lower(), word) for word in words)


def _is_numbered(canonical_id: str) -> bool:
    return bool(field_number(canonical_id.partition("_code_")[0]))


def _typed_name(chunk: Chunk, chance: random.Random) -> str:
    names = family_of(chunk).typed_names(chunk)
    return chance.choice(names) if names else ""


def _thinned(corpus: Corpus, sentence: str, chance: random.Random) -> str:
    """A stretch of the sentence with some words left out, the common ones most often."""
    words = [word for word in (word.strip("•,.;:()“”|") for word in sentence.split()) if word]
    start = chance.randrange(max(1, len(words) - 16))
    idfs = [(word, max(map(corpus.index.idf, terms(word)), default=0)) for word in words[start : start + 22]]
    kept = [_FIRST_PERSON.get(word.lower(), word.lower()) for word, idf in idfs if chance.random() < 0.4 + 0.05 * idf]
    return " ".join(kept if len(kept) > 2 else words[:8])
