"""Tell a speaker's name from the other words that stand before a colon or a time."""

import re
from enum import IntEnum


class Likeness(IntEnum):
    """How much a label looks like a name. The less it does, the more evidence a reader needs from the file."""

    NONE = 0  # "The plan is this", "Note"
    WEAK = 1  # "Ada tarn", but also "Cider prices"
    HANDLE = 2  # "lightclient", "ada's phone"
    NAME = 3  # "Dr. René Quince, Ph.D.", "van Dijk", "王芳"


# These stand in lower case inside a name.
_PARTICLES = frozenset(
    "al and at bin bint binti da das de del della den der di do dos du e el for from ibn la le of op ten ter the van "
    "von y zu & +".split()
)
_SENTENCE_WORDS = frozenset(
    "a about actually again all also an and another anyway are as at basically be because been but by can could did "
    "does finally follows following for from had has have he hello here hey hi his honestly how however i if in is it "
    "its just like listen look me meanwhile mean my namely no not now of oh ok okay on or otherwise our please plus "
    "remember right said say says see she should so sorry thanks that the their them then there these they think this "
    "those to uh um us was we well were what when where which who why will with would yeah yes you your".split()
)
# People, minutes and logs introduce things with these.
_LABEL_WORDS = frozenset(
    "note tip warn warning caution important example reminder update edit correction disclaimer fyi ps nb tldr btw "
    "date time title subject topic link url source video recording present absent apologies status context background "
    "info error debug trace fatal critical question answer problem issue solution reason result goal idea plan point "
    "thing step option part chapter item line conclusion outcome proposal takeaway pro con deadline due owner meeting "
    "quick key main bottom next last first second third one two three break lunch today tomorrow yesterday monday "
    "tuesday wednesday thursday friday saturday sunday hinweis remarque nota примечание 注 注意 备注".split()
)
# As in "Li He" and "Line Berg".
_ALSO_NAMES = frozenset("An He Key Line Link Main My Oh So Tip To Trace Will You".split())
_MINUTES_NOTE = re.compile(
    r"(?:decision|action|agenda|summary|attendee|participant(?=s)|location|duration|next step|todo)s?\b", re.I
)
_ASIDE = re.compile(r"[(\[（][^()\[\]（）]*[)\]）]")
# "Zoë Pear | Orchard Keepers Guild"
_BEFORE_ORGANISATION = re.compile(r"\|| [-–—/@·] ")
_TELEPHONE = re.compile(r"\+[\d*() -]{7,20}|[\d*]{7,15}")
# Chinese and Japanese have neither spaces nor capitals, so only length tells a name from a clause.
_UNSPACED_CLAUSE = re.compile(r"[\u3041-\u3096\u4e00-\u9fff]{6}")
_MOST_WORDS = 7


def likeness(label: str) -> Likeness:
    name = _BEFORE_ORGANISATION.split(_ASIDE.sub(" ", label))[0].strip()
    words = name.replace(",", ", ").split()
    if _TELEPHONE.fullmatch(label):
        return Likeness.NAME
    if not any(map(str.isalpha, name)) or len(words) > _MOST_WORDS or re.search(r"[?!;=<>{}`*\[\]。，、]", name):
        return Likeness.NONE
    if name.lower() in ("question", "answer"):
        return Likeness.WEAK
    if is_a_note(name) or name[0] in "\"“'‘#-–—•" or _is_a_clause(words):
        return Likeness.NONE
    keys = [_key(word) for word in words if word not in _ALSO_NAMES]
    if _UNSPACED_CLAUSE.search(name) or any(map(_is_a_label_word, keys)):
        return Likeness.WEAK
    is_caseless = name.lower() == name.upper()
    has_a_small_word = any(len(key) > 1 and key in _SENTENCE_WORDS and key not in _PARTICLES for key in keys[1:])
    if has_a_small_word or (is_caseless and len(keys) > 3):
        return Likeness.WEAK
    if _is_capitalised(words[-1]) and all(_is_capitalised(word) or word in _PARTICLES for word in words):
        return Likeness.NAME
    is_a_device = re.search(r"\w['’]s \w|iPhone|iPad", name)
    if len(words) <= 3 and (name[0].islower() or is_a_device):
        return Likeness.HANDLE
    return Likeness.WEAK if len(words) <= 4 or is_a_device else Likeness.NONE


def is_a_note(label: str) -> bool:
    """Whether the label introduces a thing and names no one: "Note", "Step 2", "Action items"."""
    keys = [key for key in map(_key, re.split(r"[ /]+", label)) if any(map(str.isalpha, key))]
    return is_for_the_minutes(label) or (bool(keys) and all(map(_is_a_label_word, keys)))


def is_for_the_minutes(label: str) -> bool:
    """Whether the label opens what the minutes record and no one said: "Decision 1"."""
    return bool(_MINUTES_NOTE.match(label))


def _is_a_clause(words: list[str]) -> bool:
    """True of "The plan is this" and "So, Ada", but not of "So Young Kim" or "Guild of the Vale"."""
    first = _key(words[0])
    stands_alone = len(words) == 1 or words[0].endswith((",", ".")) or words[0].lower() != first
    if words[0] == "I" or (len(first) > 1 and first in _SENTENCE_WORDS and stands_alone and words[0] != "Will"):
        return True
    for at, word in enumerate(words):
        key = _key(word)
        is_a_particle = word in _PARTICLES and 0 < at < len(words) - 1 and _is_capitalised(words[-1])
        if word.islower() and not is_a_particle and (key in _SENTENCE_WORDS or _is_a_label_word(key)):
            return True
    return False


def _is_a_label_word(key: str) -> bool:
    return key in _LABEL_WORDS or key.removesuffix("s") in _LABEL_WORDS


def _key(word: str) -> str:
    """In lower case, and without punctuation or the ending of a contraction: "Here's" gives "here"."""
    return re.sub(r"['’](?:s|m|re|ll|ve|d)$", "", word.lower().strip(',."“”'))


def _is_capitalised(word: str) -> bool:
    """Also "d'Arcy", "al-Farsi", "iPhone", a number, and a word of a script that has no capitals."""
    return not word.islower() or word[0].isdigit()
