"""A store's embedders. One that came from a folder is copied into the store, which would be useless without it."""

import base64
import hashlib
import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from kg.errors import ModelError
from kg.models.adapter import ADAPTER_FILE, Adapter, load_adapter
from kg.models.cache import Export, discard_export
from kg.models.catalog import load_embedder
from kg.models.embedder import Embedder
from kg.store.location import Folder, Server
from kg.text.plain import slug

if TYPE_CHECKING:
    from kg.store.connection import Connection

_KEPT = "store:"
_PART_BYTES = 24 << 20


class Models:
    def __init__(self, location: Folder | Server, connection: "Callable[[], Connection]") -> None:
        self._location, self._connection = location, connection
        self._folder = location.snapshot_path.with_name("models")
        self._loaded: dict[str, Embedder] = {}

    def load(self, name: str, identity: str | None = None, *, recorded: str | None = None) -> Embedder:
        """Vectors of two models are never compared, so a model that is not the one recorded is refused."""
        if name not in self._loaded:
            self._loaded[name] = load_embedder(str(self._kept(name)) if name.startswith(_KEPT) else name)
        if identity and self._loaded[name].export.identity != identity:
            other = "whose weights have since changed" if recorded in (None, name) else f"and {name} is another model"
            raise ModelError(
                f"The store {self._location} was built with {recorded or name}, {other}; use that one, "
                f"or build a new store."
            )
        return self._loaded[name]

    def keep(self, export: Export) -> str:
        """The name that any client of the store can load the model by."""
        source = Path(export.name)
        return self._keep(f"{slug(source.name)}-{export.identity}", source) if source.is_absolute() else export.name

    def keep_adapter(self, adapter: Adapter) -> str:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, ADAPTER_FILE).write_bytes(data := adapter.to_bytes())
            return self._keep(f"queries-{hashlib.sha256(data).hexdigest()[:12]}", Path(folder))

    def load_adapter(self, name: str) -> Adapter:
        return load_adapter(self._kept(name) / ADAPTER_FILE)

    def _keep(self, label: str, source: Path) -> str:
        name = _KEPT + label
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
            for path in sorted(source.rglob("*")):
                if not any(part.startswith(".") for part in path.relative_to(source).parts):
                    packed.write(path, path.relative_to(source))
        if isinstance(self._location, Server):
            data = archive.getbuffer()
            for at in range(0, len(data), _PART_BYTES):
                self._connection().put(name, {f"{at:012}": base64.b64encode(data[at : at + _PART_BYTES]).decode()})
        self._unpack(name, archive)
        return name

    def drop(self, name: str) -> None:
        if name.startswith(_KEPT):
            self._connection().forget(name)
            self._loaded.pop(name, None)
            discard_export(str(self._path(name)))
            shutil.rmtree(self._path(name), ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self._folder / slug(name.removeprefix(_KEPT), limit=80)

    def _kept(self, name: str) -> Path:
        if not self._path(name).exists():
            parts = self._connection().get(name) if isinstance(self._location, Server) else {}
            if not parts:
                raise ModelError(f"The store {self._location} has lost its model {name}; run `kg embed --back`.")
            self._unpack(name, io.BytesIO(b"".join(base64.b64decode(parts[at]) for at in sorted(parts))))
        return self._path(name)

    def _unpack(self, name: str, archive: io.BytesIO) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as draft, zipfile.ZipFile(archive) as packed:
            packed.extractall(Path(draft) / "model")
            # On disk before the store's record names it.
            _sync(Path(draft))
            if not self._path(name).exists():
                (Path(draft) / "model").rename(self._path(name))


def _sync(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
