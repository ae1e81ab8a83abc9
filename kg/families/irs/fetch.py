"""Download a form and its booklet, or a publication, from irs.gov."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from kg.errors import FetchError
from kg.extraction.formats import FORMATS
from kg.families.irs.file_names import file_stems, is_titled, listed_booklet, parse_name


@dataclass(slots=True)
class Fetched:
    files: list[Path] = field(default_factory=list)
    # Addresses that the site does not have. Many forms have no separate booklet.
    absent: list[str] = field(default_factory=list)
    # Saved files whose title does not name what was asked for, each with that title. They may be other documents.
    unconfirmed: dict[str, str] = field(default_factory=dict)


def fetch(name: str, *, year: int | None = None, to: str | os.PathLike[str] = ".") -> Fetched:
    """Download the current revision, or that of a year. Nothing but the file's address is sent."""
    site = os.environ.get("KG_IRS_URL", "https://www.irs.gov").rstrip("/")
    wanted, fetched = parse_name(name, year), Fetched()
    with httpx.Client(follow_redirects=True, timeout=60) as client:
        for stem in file_stems(wanted):
            url = f"{site}/pub/irs-prior/{stem}--{year}.pdf" if year else f"{site}/pub/irs-pdf/{stem}.pdf"
            if (data := _download(client, url)) is None:
                fetched.absent.append(url)
                continue
            path = _save(Path(to) / url.rpartition("/")[2], data)
            fetched.files.append(path)
            is_listed = stem.startswith("i") and listed_booklet(wanted)
            if not is_listed and not is_titled(wanted, title := _title(path)):
                fetched.unconfirmed[str(path)] = title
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
                if len(data) > FORMATS[".pdf"].max_bytes:
                    raise FetchError(f"{url} is larger than any PDF that kg reads; check the address.")
    except httpx.HTTPError as error:
        cause = str(error).splitlines()[0]
        raise FetchError(f"{url} could not be downloaded ({cause}); check the network and try again.") from error
    if not data.startswith(b"%PDF"):
        raise FetchError(f"{url} did not return a PDF; check the name, or open the address in a browser.")
    return bytes(data)


def _title(path: Path) -> str:
    import pdfplumber

    try:
        with pdfplumber.open(path) as pdf:
            return " ".join(str(pdf.metadata.get("Title", "")).split())
    # A damaged PDF raises errors of many kinds, and `add` is what reports it.
    except Exception:
        return ""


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
