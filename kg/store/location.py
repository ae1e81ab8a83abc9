"""Where a store is: a folder, or a graph on a server. Nothing here starts a server or loads a client."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from kg.errors import StoreError
from kg.models.cache import cache_folder
from kg.schema import PathLike

FORMAT = 1
_MOST_PATH_BYTES = 488
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def check_format(found: int, where: object) -> None:
    if found > FORMAT:
        raise StoreError(f"The store {where} has format {found} and this kg reads up to {FORMAT}; upgrade kg.")


@dataclass(frozen=True, slots=True)
class Folder:
    path: Path
    graph_name = "kg"

    def __str__(self) -> str:
        return str(self.path)

    @property
    def snapshot_path(self) -> Path:
        return self.path / "snapshot.sqlite"

    def version(self) -> str | None:
        """The graph's version, readable without a server, or None where there is no store."""
        try:
            marker = json.loads((self.path / "kg.json").read_text())
            check_format(marker["format"], self)
            return str(marker["version"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StoreError(f"{self.path / 'kg.json'} cannot be read ({error}); restore it from a copy.") from error

    def set_version(self, version: str) -> None:
        draft = self.path / f"kg.json.{os.getpid()}"
        with draft.open("w") as file:
            json.dump({"format": FORMAT, "version": version}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path / "kg.json")

    def create(self) -> None:
        if self.version() is not None:
            return
        if self.path.is_file() or any(
            not entry.name.startswith(("kg.json", "falkordb", ".")) for entry in self.path.glob("*")
        ):
            raise StoreError(f"{self} holds other files and is not a kg store; name a new or empty folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        self.set_version("")


@dataclass(frozen=True, slots=True)
class Server:
    host: str
    port: int
    graph_name: str
    tls: bool
    username: str | None
    password: str | None = field(repr=False)
    # A private authority's certificate, and the client's own, under redis-py's names for them.
    tls_files: dict[str, str] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return f"{'falkors' if self.tls else 'falkor'}://{self.host}:{self.port}/{self.graph_name}"

    @property
    def snapshot_path(self) -> Path:
        return cache_folder() / "snapshots" / hashlib.sha256(str(self).encode()).hexdigest()[:16] / "snapshot.sqlite"


def locate(store: str | os.PathLike[str]) -> Folder | Server:
    if "://" not in str(store) and not str(store).startswith(("falkor:", "falkors:")):
        folder = Folder(Path(store).expanduser().resolve())
        if (length := len(os.fsencode(folder.path))) > _MOST_PATH_BYTES:
            raise StoreError(
                f"The path of the store {folder} is too long: it has {length} bytes, "
                f"and SQLite allows {_MOST_PATH_BYTES}. Choose a shorter one."
            )
        folder.version()
        return folder
    usage = "A store's URL must look like falkor://[:password@]host:6379/name, with special characters percent-encoded."
    try:
        url = urlsplit(str(store))
        port = url.port or 6379
    except ValueError:
        raise StoreError(usage) from None
    name = unquote(url.path.strip("/"))
    has_stray_password = "@" in url.path + url.query + url.fragment
    if url.scheme not in ("falkor", "falkors") or not url.hostname or not name or has_stray_password:
        raise StoreError(usage)
    tls_files = dict(parse_qsl(url.query))
    if tls_files.keys() - set(_TLS_FILES) or (tls_files and url.scheme != "falkors"):
        raise StoreError(f"Only a falkors:// URL takes options, and they are: {', '.join(_TLS_FILES)}.")
    if missing := [path for path in tls_files.values() if not Path(path).is_file()]:
        raise StoreError(f"The store's URL names {missing[0]}, and there is no such file; check the path.")
    username, password = (unquote(part) if part else None for part in (url.username, url.password))
    return Server(url.hostname, port, name, url.scheme == "falkors", username, password, tls_files)


def absolute(path: PathLike) -> Path:
    """A file is known by this path. A link keeps its own name."""
    expanded = Path(os.path.abspath(Path(path).expanduser()))
    return expanded.resolve() if expanded.is_dir() else expanded.parent.resolve() / expanded.name
