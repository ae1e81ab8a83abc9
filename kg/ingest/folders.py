"""Walk a folder for the files that are its owner's own: not hidden, ignored by git, or vendored."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

import pathspec

_VENDORED = frozenset(("node_modules", "bower_components", "site-packages", "__pycache__"))
# These names are also given to folders of documents, so they count only inside a project's source.
_VENDORED_IN_A_PROJECT = frozenset(("vendor", "vendored", "_vendor", "third_party", "third-party"))
_PROJECT_MARKS = (
    ".git", "go.mod", "Cargo.toml", "pyproject.toml", "setup.py", "__init__.py", "package.json", "composer.json",
    "Gemfile", "CMakeLists.txt", "Makefile",
)  # fmt: skip
# A kg store, a model, a virtual environment, and a build cache such as Cargo's.
_GENERATED_MARKS = ("kg.json", "modules.json", "pyvenv.cfg", "CACHEDIR.TAG")

Rules = list[tuple[Path, pathspec.GitIgnoreSpec]]


def walk(folder: Path, ignored: list[str], failed: dict[str, str]) -> Iterator[Path]:
    """What is left out goes in `ignored`, unless it is hidden; folders that cannot be listed go in `failed`."""

    def report(error: OSError) -> None:
        failed[str(error.filename)] = f"the folder cannot be listed ({error.strerror}); check its permissions"

    inherited = {folder: _rules_above(folder)}
    for parent, folders, names in folder.walk(on_error=report):
        rules = [*inherited.pop(parent), *_rules_of(parent)]
        shown = sorted(name for name in [*folders, *names] if not name.startswith("."))
        is_folder = set(folders)
        left_out = {name for name in shown if _is_left_out(parent / name, name in is_folder, rules, folder)}
        ignored += [str(parent / name) for name in sorted(left_out)]
        folders[:] = [name for name in shown if name in is_folder and name not in left_out]
        inherited |= {parent / name: rules for name in folders}
        yield from (parent / name for name in shown if name not in is_folder and name not in left_out)


def _is_left_out(path: Path, is_folder: bool, rules: Rules, top: Path) -> bool:
    if _is_ignored(path, is_folder, rules):
        return True
    if not is_folder:
        return path.is_symlink() and Path(os.path.realpath(path)).name.startswith(".")
    if path.name in _VENDORED_IN_A_PROJECT:
        around = (above for above in path.parents if above.is_relative_to(top))
        return any(_holds(above, _PROJECT_MARKS) for above in around)
    return path.name in _VENDORED or _holds(path, _GENERATED_MARKS)


def _holds(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)


def _is_ignored(path: Path, is_folder: bool, rules: Rules) -> bool:
    """The nearest .gitignore that has a word on the path decides."""
    verdicts = (spec.check_file(f"{path.relative_to(base)}{'/' * is_folder}").include for base, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _rules_above(folder: Path) -> Rules:
    """Those of its repository. A folder that they ignore was still asked for by name, so then they do not count."""
    top = next((above for above in (folder, *folder.parents) if _holds(above, (".git",))), folder)
    above = itertools.takewhile(lambda parent: parent.is_relative_to(top), folder.parents)
    rules = _rules_of(top, ".git/info/exclude") + [r for parent in reversed(list(above)) for r in _rules_of(parent)]
    return [] if folder != top and _is_ignored(folder, True, rules) else rules


def _rules_of(folder: Path, name: str = ".gitignore") -> Rules:
    with contextlib.suppress(OSError):
        lines = (folder / name).read_text("utf-8-sig", errors="replace").splitlines()
        return [(folder, pathspec.GitIgnoreSpec.from_lines(filter(_is_valid, lines)))]
    return []


def _is_valid(line: str) -> bool:
    """Git passes over a pattern that it cannot read."""
    try:
        pathspec.GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
