"""Part a PDF that holds several forms, or several people's copies of one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from kg.extraction.pdf.page import Line, Page
from kg.extraction.pdf.widgets import UNTICKED
from kg.families.irs.identity import Identity, identify_form

# In points: no form is smaller.
_LEAST_COPY = 150


@dataclass(slots=True)
class Form:
    identity: Identity
    pages: list[Page] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str]:
        return self.identity.doc_ids[0], self.identity.revision

    @property
    def values(self) -> list[str]:
        return sorted(entry.text for page in self.pages for entry in page.entered if entry.text != UNTICKED)


def forms_in(pages: list[Page], first: Identity, *, is_one_form: bool) -> list[Form]:
    """Copies are one form if their values are equal, or if one is blank. `is_one_form` ignores other names."""
    printings = list(_printings([part for page in pages for part in _copies_on(page)], first, is_one_form))
    filled = {(*form.key, *form.values): form for form in reversed(printings) if form.values}
    forms: dict[int, Form] = {}
    for printing in printings:
        alike = (form for form in printings if form.key == printing.key)
        same = filled.get((*printing.key, *printing.values)) or min(alike, key=lambda form: not form.values)
        forms.setdefault(id(same), Form(same.identity)).pages += printing.pages
    return list(forms.values())


def _printings(pages: list[Page], first: Identity, is_one_form: bool) -> Iterator[Form]:
    """Each starts at a page that names another form, or that prints the same form's first page again."""
    form, opening = Form(first), set[str]()
    for page in pages:
        named = identify_form(page)
        labels = {line.text for line in page.lines if line.words > 1}
        is_other = named is not None and not is_one_form and _is_another(named, form.identity)
        if opening and (is_other or (named and len(labels & opening) > 0.5 * len(labels))):
            yield form
            form, opening = Form(named if named and is_other else form.identity), set()
        opening = opening or (labels if named else set())
        form.pages.append(page)
    yield form


def _is_another(named: Identity, current: Identity) -> bool:
    """A payment voucher is part of its form, and a later page may give the year without the month."""
    own, other = current.doc_ids[0], named.doc_ids[0]
    years = {revision[:4] for revision in (named.revision, current.revision) if revision}
    return other not in (own, f"{own}-V") or (other == own and len(years) > 1)


def _copies_on(page: Page) -> list[Page]:
    """Two or four copies of a small form may share a sheet."""
    parts = [page]
    for axis in (1, 0) if page.entered else ():
        parts = [part for whole in parts for part in _repeats(whole, axis)]
    return parts


def _repeats(page: Page, axis: int) -> list[Page]:
    def start(line: Line) -> float:
        return line.y0 if axis else line.x0

    places: dict[tuple[str, int], list[float]] = defaultdict(list)
    for line in (line for line in page.lines if line.words > 1):
        places[line.text, round(line.x0 if axis else line.y0)].append(start(line))
    steps = Counter(round(sorted(own)[1] - min(own)) for own in places.values() if len(own) > 1)
    step, count = steps.most_common(1)[0] if steps else (0, 0)
    if step < _LEAST_COPY or count < 0.5 * len(places):
        return [page]
    origin = min(min(own) for own in places.values() if len(own) > 1) - 14
    parts: dict[int, Page] = defaultdict(lambda: replace(page, lines=[], entered=[]))
    for line in page.lines:
        parts[max(0, int((start(line) - origin) // step))].lines.append(line)
    for line in page.entered:
        parts[max(0, int((start(line) - origin) // step))].entered.append(line)
    return [parts[at] for at in sorted(parts)]
