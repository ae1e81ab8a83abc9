"""Every error that kg raises on purpose. A message says what failed, why, and what to do."""

import contextlib
import importlib.util
from collections.abc import Iterator
from typing import Any


class KgError(Exception):
    """The root of kg's errors."""


class UnreadableFileError(KgError):
    """A file is missing, empty, damaged, locked, past a limit or of an unsupported kind."""


class LockedFileError(UnreadableFileError):
    """A PDF needs a password that was not given."""


class StoreError(KgError):
    """A store is missing, unreachable or cannot be written."""


class ReadOnlyStoreError(StoreError):
    """A server is a replica, or does not let this user write."""


class ModelError(KgError):
    """A model cannot be loaded, or is not the one that the store was built with."""


class QueryError(KgError, ValueError):
    """A query, filter, setting or Cypher statement is not valid."""


class NotFoundError(KgError, LookupError):
    """No chunk, document or file goes by the given name."""


class FetchError(KgError):
    """A document could not be downloaded or saved."""


class LlmError(KgError):
    """Claude cannot be used as asked: no key, no answer, or a cost above the cap."""


class ClusterError(KgError):
    """A Ray cluster cannot be reached, or its workers fail."""


class MissingExtraError(KgError, ImportError):
    """A feature needs packages that are not installed."""


def require_extra(module: str, extra: str, *, load: bool = True) -> Any:
    """The module, or an error that gives the install command."""
    try:
        if found := importlib.import_module(module) if load else importlib.util.find_spec(module):
            return found
    except ImportError:
        pass
    raise MissingExtraError(f"This cannot run: {install_hint(extra)}.")


def install_hint(extra: str) -> str:
    return f'it needs an extra; run `pip install ".[{extra}]"` in kg\'s folder'


@contextlib.contextmanager
def writing_to(path: object, *others: type[Exception]) -> Iterator[None]:
    kinds: tuple[type[Exception], ...] = (OSError, *others)
    try:
        yield
    except kinds as error:
        cause = getattr(error, "strerror", None) or error
        raise QueryError(f"{path} cannot be written ({cause}); choose another path.") from error
