"""The name that other code imports a source file by. It comes from the project's layout, not from where that lies."""

import re
from pathlib import Path

PARSED = (".py", ".go", ".rs")
UNPARSED = (
    ".c", ".cc", ".cpp", ".cs", ".ex", ".h", ".hpp", ".hs", ".java", ".js", ".jsx", ".kt", ".lua", ".mjs", ".nim",
    ".php", ".proto", ".rb", ".scala", ".sh", ".sol", ".sql", ".swift", ".ts", ".tsx", ".vy", ".zig",
)  # fmt: skip


def source_name(path: Path) -> str:
    """ "module/file" for a language that kg parses, and the file's name for any other."""
    suffix = path.suffix.lower()
    if suffix not in PARSED:
        return path.name
    return f"{_python(path) if suffix == '.py' else _go(path) if suffix == '.go' else _rust(path)}/{path.name}"


def _python(path: Path) -> str:
    packages: list[Path] = []
    for height, folder in enumerate(path.parents):
        # One folder without an __init__.py may stand inside a package.
        if height <= len(packages) + 1 and (folder / "__init__.py").is_file():
            packages = list(path.parents[: height + 1])
    names = [*reversed([folder.name for folder in packages]), path.stem]
    return ".".join(names[:-1] if path.stem == "__init__" else names)


def _go(path: Path) -> str:
    root, module = _declared(path, "go.mod", r"^module\s+\"?([^\s\"]+)")
    # The standard library's packages are imported without its module's name.
    return "/".join([module, *path.parent.relative_to(root).parts]).removeprefix("std/")


def _rust(path: Path) -> str:
    root, crate = _declared(path, "Cargo.toml", r"^\[package\][^\[]*?^name\s*=\s*\"([^\"]+)")
    names = list(path.with_suffix("").relative_to(root).parts)
    names = names[1:] if names[0] == "src" and len(names) > 1 else names
    return "::".join([crate.replace("-", "_"), *(names[:-1] if names[-1] in ("lib", "main", "mod") else names)])


def _declared(path: Path, manifest: str, pattern: str) -> tuple[Path, str]:
    """The project's folder and name, or else the file's own folder."""
    for folder in path.parents:
        if (folder / manifest).is_file():
            text = (folder / manifest).read_text("utf-8-sig", errors="replace")
            if found := re.search(pattern, re.sub(r"=\s*\[[^\]]*\]", "", text), re.M):
                return folder, found[1]
    return path.parent, path.parent.name
