"""From a name as people type it to the names of its files on irs.gov.

The site's own names are ambiguous: `f1040sr` is Schedule R, and `f1120sf` is Form 1120-SF. So a file that the table
gives to one document is refused to every other, and `is_titled` checks what the rules led to.
"""

import re
from typing import NamedTuple

from kg.errors import FetchError

# A file's name has at most 8 characters, of which the first is "f" for a form or "i" for its booklet.
_LONGEST_STEM = 7
_FILLER = re.compile(r"(?<![\w-])(?:(?:OF )?(?:IRS )?FORMS?(?![A-Z])-?|IRS )|[.,:()]")
_PUBLICATION = re.compile(r"(?:PUB(?:LICATION)?[- ]?|P ?)(\d+(?:[- ]?[A-Z]{1,3}){0,2})")
_FORM = r"[A-Z]{0,3}[- ]?\d[A-Z\d -]{0,20}?"
_SCHEDULE = re.compile(
    rf"""
    (?:(?P<before>{_FORM})[- ]?)?                   # 1065 Schedule K-1
    SCH(?:EDULE|ED)?+[- ]?
    (?P<schedule>[A-Z]{{1,3}}(?:-[A-Z]{{1,2}}|[- ]?\d)? | \d{{1,4}}(?:-?[A-Z])?)
    (?:\ (?P<after>{_FORM})(?:\ OR\ {_FORM})?)?     # Schedule B (Form 1040 or 1040-SR)
    """,
    re.VERBOSE,
)
# Forms that have no schedules of their own, and use another form's.
_SCHEDULES_OF = {"1040sr": "1040", "990ez": "990", "990pf": "990"}

# The files that the rules miss, and those that the rules would also give to another name.
_FILES = {
    "1040-SR": "1040s",
    "1040-SS": "1040ss",
    "1040 Schedule R": "1040sr",
    "1040 Schedule 8812": "1040s8",
    "1040 Schedule LEP": "1040lep",
    "1099-MISC": "1099msc",
    "1099-PATR": "1099ptr",
    "1118 Schedule I": "1118s1",
    "1120-SF": "1120sf",
    "1120 Schedule UTP": "1120utp",
    "1120-S Schedule K-1": "1120ssk",
    "1120-S Schedule K-2": "1120sk2",
    "1120-S Schedule K-3": "1120sk3",
    "3800 Schedule A": "3800a",
    "433-A (OIC)": "433aoi",
    "433-B (OIC)": "433boi",
    "5498-ESA": "5498e",
    "990 Schedule B": "990ezb",
    "990-T Schedule A": "990tsa",
}
# Booklets that are not named after their form, mostly because they serve several.
_BOOKLETS = {
    "1040gi": ("1040", "1040-SR", "Schedule 1", "Schedule 1-A", "Schedule 2", "Schedule 3"),
    "1040nr": ("1040-NR Schedule A", "1040-NR Schedule NEC", "1040-NR Schedule OI"),
    "1040sca": ("Schedule A",),
    "1065s23": ("1065 Schedule K-2",),
    "109495b": ("1094-B", "1095-B"),
    "109495c": ("1094-C", "1095-C"),
    "1098et": ("1098-E", "1098-T"),
    "1099ac": ("1099-A", "1099-C"),
    "1099int": ("1099-OID",),
    "1099mec": ("1099-MISC", "1099-NEC"),
    "1099r": ("5498",),
    "1099sa": ("5498-SA",),
    "1120s23": ("1120-S Schedule K-2", "1120-S Schedule K-3"),
    "3921": ("3922",),
    "w2g": ("5754",),
    "w2w3": ("W-2", "W-3", "W-2c", "W-3c", "W-2AS", "W-2GU", "W-2VI", "W-3SS"),
}


class Name(NamedTuple):
    """A form, a form's schedule or a publication, in small letters and without punctuation."""

    number: str
    schedule: str = ""
    is_publication: bool = False


def parse_name(typed: str, year: int | None = None) -> Name:
    """A schedule is Form 1040's unless another form is named.

    >>> parse_name("Form 1120-S, Schedule K-1")
    Name(number='1120s', schedule='k1', is_publication=False)
    """
    text = " ".join(_FILLER.sub(" ", re.sub("[‐‑–—]", "-", typed.upper())).split())
    if match := _PUBLICATION.fullmatch(text):
        return Name(_bare(match[1]), is_publication=True)
    if match := _SCHEDULE.fullmatch(text):
        form = _bare(match["before"] or match["after"] or "1040")
        return Name(_SCHEDULES_OF.get(form, form), _bare(match["schedule"]))
    if not re.fullmatch(_FORM, text) or re.search(r" SCH(?:EDULE|ED)?\b", text):
        raise FetchError(
            f'{typed!r} is not the name of a form or publication; write 1099-DIV, "1040 Schedule D" or "Pub. 550".'
        )
    # Form 8812 became a schedule in 2012.
    if text == "8812" and (year is None or year >= 2012):
        return Name("1040", "8812")
    return Name(_bare(text))


def file_stems(name: Name) -> list[str]:
    """The site's names for a document's files, without year or suffix.

    >>> file_stems(parse_name("1099-DIV")), file_stems(parse_name("Schedule D")), file_stems(parse_name("Pub. 550"))
    (['f1099div', 'i1099div'], ['f1040sd', 'i1040sd'], ['p550'])
    """
    if name.is_publication:
        return [f"p{name.number}"]
    stem = next((stem for typed, stem in _FILES.items() if parse_name(typed) == name), None)
    if stem is None:
        stem = _stem_by_rule(name)
        if owner := next((typed for typed, taken in _FILES.items() if taken == stem), None):
            raise FetchError(f'The site has no file for that name: f{stem}.pdf is "{owner}". If you mean it, write so.')
    return [f"f{stem}", f"i{listed_booklet(name) or stem}"]


def listed_booklet(name: Name) -> str | None:
    """The booklet that the table gives. Its title may name only some of the forms that it serves."""
    return next((stem for stem, forms in _BOOKLETS.items() if name in map(parse_name, forms)), None)


def is_titled(name: Name, title: str) -> bool:
    """Whether a PDF's title is that of the document, or of its booklet.

    >>> is_titled(parse_name("Schedule D"), "2025 Instructions for Schedule D (Form 1040)")
    True
    >>> is_titled(parse_name("1040-SD"), "2025 Schedule D (Form 1040)")
    False
    """
    title = title.lower()
    if bool(name.schedule) != ("schedule" in title):
        return False
    if not name.schedule:
        return _has(title, name.number)
    # Some booklets' titles leave out the schedule's form.
    schedules, _, forms = title.partition("form ")
    return _has(schedules, name.schedule) and (not forms or _has(forms, name.number))


def _stem_by_rule(name: Name) -> str:
    """An "s" joins a schedule to its form, unless the form ends in another letter. A long name loses its last letters.

    >>> _stem_by_rule(Name("1040", "eic")), _stem_by_rule(Name("1040nr", "oi")), _stem_by_rule(Name("1120reit"))
    ('1040sei', '1040nro', '1120rei')
    """
    joint = "s" if name.schedule and (name.number[-1].isdigit() or name.number[-1] == "s") else ""
    stem = f"{name.number}{joint}{name.schedule}"
    lost = stem[_LONGEST_STEM:]
    # Without a digit, or without all of its schedule, it would be the name of another document.
    if not lost.isalpha() or (name.schedule and len(lost) >= len(name.schedule)):
        return stem
    return stem[:_LONGEST_STEM]


def _has(title: str, bare: str) -> bool:
    """Whether the title has the whole name, however punctuated: "1040esnr" is in "Form 1040-ES (NR)"."""
    spelled = "[-( ]{0,2}".join(bare)
    return re.search(rf"(?<![\w’'-]){spelled}(?!-?\w)", title) is not None


def _bare(text: str) -> str:
    return re.sub("[- ]", "", text.lower())
