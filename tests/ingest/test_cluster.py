import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import networkx as nx
import psutil
import pytest
from support import PASSWORD, SAMPLE, run_kg, wait_until

import kg

# The second keeps Ray to loopback.
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its workers have an empty cache of their own, and no way to the hub."""
    folder = tmp_path_factory.mktemp("cluster")
    environment = os.environ | QUIET | {"KG_CACHE": str(folder), "HF_HOME": str(folder), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, Path(__file__).with_name("ray_head.py"), folder]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as head:
        yield head.stdout.readline().strip(), psutil.Process(head.pid)


def test_a_cluster_that_loses_a_worker_builds_the_same_library(cluster, server_url, sample, tmp_path):
    (address, head), killed = cluster, []
    (tmp_path / "bad.pdf").write_text("not a PDF")

    def kill_a_busy_worker():
        for process in head.children(recursive=True):
            try:
                if "_on_worker" in " ".join(process.cmdline()):
                    process.kill()
                    killed.append(process)
                    return True
            except psutil.Error:
                pass

    killer = threading.Thread(target=wait_until, args=[kill_a_busy_worker, 120])
    killer.start()
    run = run_kg("add", SAMPLE, tmp_path / "bad.pdf", "--ray", address, "--store", server_url, env=os.environ | QUIET)
    killer.join()
    assert address.startswith("127.0.0.1:") and killed
    assert "Added 3 files" in run.stdout and "bad.pdf: it is damaged" in run.stderr
    assert PASSWORD not in run.stdout + run.stderr
    with kg.open(server_url) as library:
        assert nx.utils.graphs_equal(library.graph, sample.graph)
        ours, theirs = ([hit.chunk_ids for hit in one.search("heritage fruit", 5)] for one in (library, sample))
        assert ours == theirs


def test_an_address_with_no_cluster_is_named_at_once(library):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "local"):
            with pytest.raises(kg.ClusterError, match="No Ray cluster answers"):
                library.add(SAMPLE, ray=address)
