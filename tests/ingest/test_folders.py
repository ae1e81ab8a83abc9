from kg.families import DEFAULT_FAMILIES
from kg.ingest.files import find_files


def make(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())


def found_in(folder):
    return sorted(str(path.relative_to(folder)) for path in find_files([folder], DEFAULT_FAMILIES.formats).files)


def test_only_a_projects_own_text_is_found(tmp_path):
    names = ".env build/out.py src/a.py src/a_pb2.py src/keep_pb2.py vendor/x/x.go web/node_modules/m/i.js env/l.py"
    make(tmp_path, dict.fromkeys([*names.split(), ".git/HEAD", "env/pyvenv.cfg", "config.yaml"], "x = 1"))
    make(tmp_path, {".gitignore": "\ufeffbuild/\r\n*_pb2.py\r\n!\r\n", "src/.gitignore": "!keep_pb2.py"})
    make(tmp_path, {"src/__init__.py": "", "video.ts": "G\0\0", "package.json": "{}"})
    (tmp_path / "notes.txt").symlink_to(tmp_path / ".env")
    assert found_in(tmp_path) == ["src/a.py", "src/keep_pb2.py"]
    assert found_in(tmp_path / "src") == ["a.py", "keep_pb2.py"]
    assert found_in(tmp_path / "build") == ["out.py"]
    assert find_files([tmp_path / ".env"], DEFAULT_FAMILIES.formats).failed


def test_documents_about_a_vendor_are_not_vendored(tmp_path):
    make(tmp_path, {"vendor/contract.md": "# Terms"})
    assert found_in(tmp_path) == ["vendor/contract.md"]


def test_pruning_drops_what_is_now_ignored(library, tmp_path):
    make(tmp_path / "p", {"a.txt": "Plain words.\n\nMore of them.", "keys/b.txt": "A secret."})
    library.add(tmp_path / "p")
    make(tmp_path / "p", {".gitignore": "keys"})
    assert library.add(tmp_path / "p", prune=True).removed == [str(tmp_path / "p/keys/b.txt")]
    assert [hit.text for hit in library.search("a secret")] == ["Plain words.\nMore of them."]
