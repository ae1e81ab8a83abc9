"""Stop the client or the server at random moments. KG_FAULT_ROUNDS=50 gives the full length."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import redis
from support import SAMPLE, SMALL_EMBEDDER, contents, is_serving, server_pid, wait_until

import kg

ROUNDS = int(os.environ.get("KG_FAULT_ROUNDS", "3"))


def documents(library):
    """Each file's chunks, and the model that their vectors are of."""
    rows = library.cypher("MATCH (c {chunk_type: 'atomic'}) RETURN c.source AS source, collect(c.chunk_id) AS chunks")
    return {Path(source).name: sorted(chunks) for source, chunks in rows.values}


def vectors(library):
    return dict(library.cypher("MATCH (c) WHERE size(c._vectors) > 0 RETURN c.chunk_id, c._vectors").values)


def start(arguments, store):
    command = [sys.executable, "-m", "kg", *arguments, "--store", store]
    # A test run in the background ignores interrupts, and its children would inherit that.
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    client = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    wait_until(lambda: is_serving(store) or client.poll() is not None)
    return client


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """A store, and for each job: its command, how long it holds the store, and the library before and after."""
    folder = tmp_path_factory.mktemp("kills")
    files, store = folder / "files", folder / "old.kg"
    files.mkdir()
    shutil.copy(SAMPLE / "p9-2030.md", files)
    for number in range(4):
        (files / f"note{number}.md").write_text(f"# Note {number}\n\n## Dues\n\nSee Dues in Pub. 9, row {number}.")
    with kg.open(store, embedder=SMALL_EMBEDDER) as library:
        library.add(files)
        before = documents(library), vectors(library)
    for path in files.glob("note*"):
        path.write_text(path.read_text() + "\n\n## Bees\n\nHives stand by the quinces.")
    shutil.copy(SAMPLE / "i88orc-2030.pdf", files)
    made = []
    for arguments in (
        ["add", files],
        ["remove", files / "p9-2030.md", files / "note1.md"],
        ["embed", kg.models.DEFAULT_EMBEDDER],
    ):
        copy = shutil.copytree(store, folder / f"{arguments[0]}.kg")
        with start(arguments, copy) as client:
            started = time.monotonic()
            assert client.wait() == 0, client.stderr.read()
        seconds = time.monotonic() - started
        with kg.open(copy) as library:
            made.append((arguments, seconds, before, (documents(library), vectors(library), contents(library))))
    return store, made


def kill_server(client, store):
    with contextlib.suppress(redis.ConnectionError, ProcessLookupError):
        os.kill(server_pid(store), signal.SIGKILL)


FAULTS = {
    "client": lambda client, _: client.kill(),
    "server": kill_server,
    "interrupt": lambda client, _: client.poll() is None and os.killpg(client.pid, signal.SIGINT),
}


@pytest.mark.parametrize(("fault", "round_"), list(itertools.product(FAULTS, range(ROUNDS))))
def test_nothing_is_lost_or_left_half_done(jobs, tmp_path, fault, round_):
    arguments, seconds, (old, old_vectors), (new, new_vectors, finished) = jobs[1][round_ % 3]
    store = shutil.copytree(jobs[0], tmp_path / "s.kg")
    with start(arguments, store) as client:
        time.sleep(random.Random(f"{fault} {round_}").uniform(0, seconds))
        FAULTS[fault](client, store)
        complaint = client.communicate(timeout=60)[1]
    assert "Traceback" not in complaint
    assert client.returncode != 1 or "run the command again" in complaint
    wait_until(lambda: not is_serving(store))
    with kg.open(store) as library:
        assert library.search("dues")
        found = documents(library)
        assert all(found.get(name) in (old.get(name), new.get(name)) for name in {*old, *new, *found})
        assert client.returncode or found == new
        if arguments[0] == "embed":
            assert vectors(library) == (old_vectors if library.stats()["embedder"] == SMALL_EMBEDDER else new_vectors)
        if arguments[0] != "remove" or found != new:
            getattr(library, arguments[0])(arguments[1] if arguments[0] == "embed" else arguments[1:])
        assert contents(library) == finished
