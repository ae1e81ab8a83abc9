"""Every error that kg raises on purpose. A message says what failed, why, and what to do."""


class KgError(Exception):
    """The root of kg's errors."""


class UnreadableFileError(KgError):
    """A file is missing, empty, damaged, locked, past a limit or of an unsupported kind."""


class LockedFileError(UnreadableFileError):
    """A PDF needs a password that was not given."""


class StoreError(KgError):
    """A store is missing, unreachable or cannot be written."""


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
