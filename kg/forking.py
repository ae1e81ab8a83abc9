"""A forked child has none of its parent's threads, and must not use its parent's locks or connections."""

import ctypes
import os
import weakref
from typing import Protocol


class Forkable(Protocol):
    def after_fork(self) -> None: ...


_registered: weakref.WeakSet[Forkable] = weakref.WeakSet()


def reset_after_fork(owner: Forkable) -> None:
    _registered.add(owner)


def abandon(*resources: object) -> None:
    """Never free these: their destructors would wait for threads that the child does not have."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(resources))


def _reset() -> None:
    for owner in list(_registered):
        owner.after_fork()


os.register_at_fork(after_in_child=_reset)
