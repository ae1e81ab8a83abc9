"""Download a form and its booklet, or a publication, from irs.gov."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from kg.errors import FetchError
from kg.ingest.files import MAX_PDF_BYTES

# The site's file names follow a rule, but for these: names that it shortens, and booklets that serve several forms.
_SHORTENED = {
    "1099misc": "1099msc",
    "1099patr": "1099ptr",
    "1040seic": "1040sei",
    "1040sr": "1040s",
    "1120ssk1": "1120ssk",
}
_BOOKLETS = {
    "1099ac": ("1099a", "1099c"),
    "1099int": ("1099oid",),
    "1099mec": ("1099misc", "1099nec"),
    "1099r": ("5498",),
    "1099sa": ("5498sa",),
    "1098et": ("1098e", "1098t"),
    "3921": ("3922",),
    "w2w3": ("w2", "w3", "w2c", "w3c", "w2as", "w2gu", "w2vi"),
    "w2g": ("5754",),
    "109495b": ("1094b", "1095b"),
    "109495c": ("1094c", "1095c"),
    "1040gi": ("1040", "1040sr", "1040s1", "1040s2", "1040s3"),
    "1040sca": ("1040sa",),
}


@dataclass(slots=True)
class Fetched:
    files: list[Path] = field(default_factory=list)
    # Addresses that the site does not have. Many forms have no separate booklet.
    absent: list[str] = field(default_factory=list)


def file_stems(name: str) -> list[str]:
    """The site's names for a document's files, without year or suffix.

    >>> file_stems("1099-DIV"), file_stems("Schedule D (Form 1040)"), file_stems("Pub. 550")
    (['f1099div', 'i1099div'], ['f1040sd', 'i1040sd'], ['p550'])
    """
    typed = re.sub(r"[-.()]|\bform\b", "", name.lower()).strip()
    if publication := re.fullmatch(r"p(?:ub(?:lication)?)?\s*(\d+[a-z]{0,3})", typed):
        return [f"p{publication[1]}"]
    if schedule := re.fullmatch(r"(\w+?)?\s*sch(?:edule|ed)?\s*(\w{1,4})(?:\s+(\w+))?", typed):
        typed = f"{schedule[1] or schedule[3] or '1040'}s{schedule[2]}"
    form = typed.replace(" ", "")
    if not re.fullmatch(r"[a-z]{0,3}\d[a-z\d]{0,12}", form):
        raise FetchError(
            f'{name!r} is not the name of a form or publication; write 1099-DIV, "1040 Schedule D" or "Pub. 550".'
        )
    booklet = next((shared for shared, forms in _BOOKLETS.items() if form in forms), form)
    return [f"f{_SHORTENED.get(form, form)}", f"i{booklet}"]


def fetch(name: str, *, year: int | None = None, to: str | os.PathLike[str] = ".") -> Fetched:
    """Download the current revision, or that of a year. Nothing but the file's address is sent."""
    site = os.environ.get("KG_IRS_URL", "https://www.irs.gov").rstrip("/")
    fetched = Fetched()
    with httpx.Client(follow_redirects=True, timeout=60) as client:
        for stem in file_stems(name):
            url = f"{site}/pub/irs-prior/{stem}--{year}.pdf" if year else f"{site}/pub/irs-pdf/{stem}.pdf"
            if (data := _download(client, url)) is None:
                fetched.absent.append(url)
            else:
                fetched.files.append(_save(Path(to) / url.rpartition("/")[2], data))
    if not fetched.files:
        hint = "a form in continuous use is filed under the year of its revision" if year else "check the name"
        raise FetchError(f"The site has no {name}{f' for {year}' if year else ''} ({fetched.absent[0]}); {hint}.")
    return fetched


def _download(client: httpx.Client, url: str) -> bytes | None:
    data = bytearray()
    try:
        with client.stream("GET", url) as response:
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            response.raise_for_status()
            for piece in response.iter_bytes():
                data += piece
                if len(data) > MAX_PDF_BYTES:
                    raise FetchError(f"{url} is larger than any PDF that kg reads; check the address.")
    except httpx.HTTPError as error:
        raise FetchError(
            f"{url} could not be downloaded ({str(error).splitlines()[0]}); check the network and try again."
        ) from error
    if not data.startswith(b"%PDF"):
        raise FetchError(f"{url} did not return a PDF; check the name, or open the address in a browser.")
    return bytes(data)


def _save(path: Path, data: bytes) -> Path:
    """A different file of the same name may be a form that was filled in, so it is never overwritten."""
    try:
        if path.exists() and path.read_bytes() != data:
            raise FetchError(
                f"{path} exists and differs from the download; move it away, or choose another folder with --to."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(data)
        return partial.replace(path)
    except OSError as error:
        raise FetchError(f"{path} cannot be written ({error.strerror}); choose another folder with --to.") from error
