"""Servers as operators set them up, and folders that are not as they were left."""

import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import redis
from support import PASSWORD, SAMPLE, falkor_server, run_kg, wait_until

import kg

GUIDE = SAMPLE / "p9-2030.md"
# As docs/stores.md lists them.
READER = "+@connection -@dangerous +info +get +graph.ro_query +graph.explain"
WRITER = "+@all -@dangerous +info +client|list +save +graph.config"


def admin(url):
    return redis.Redis("127.0.0.1", urlsplit(url).port, password=PASSWORD)


def as_user(url, name, permissions):
    admin(url).execute_command("ACL", "SETUSER", name, "on", ">word", "~*", *permissions.split())
    return url.replace(f":{PASSWORD}@", f"{name}:word@")


def test_a_read_only_user_searches_and_sees_additions(server_url, tmp_path, monkeypatch):
    with kg.open(as_user(server_url, "writer", WRITER)) as writer:
        writer.add(GUIDE)
        monkeypatch.setattr("kg.store.location.cache_folder", lambda: tmp_path / "reader")
        with kg.open(as_user(server_url, "reader", READER)) as reader:
            assert "2%" in reader.search("dues")[0].text
            writer.add(SAMPLE)
            assert "three hours" in reader.search("What is a frost night?")[0].text
            assert reader.cypher("RETURN 'csv' AS n").n[0] == "csv" and reader.check().documents
            with pytest.raises(kg.StoreError, match="permissions"):
                reader.remove(GUIDE)
        assert writer.remove(GUIDE)


def test_a_replica_is_searched(server_url, tmp_path):
    with kg.open(server_url) as library:
        library.add(GUIDE)
    (tmp_path / "replica").mkdir()
    admin(server_url).config_set("repl-diskless-sync-delay", 0)
    options = ["--replicaof", "127.0.0.1", str(urlsplit(server_url).port), "--masterauth", PASSWORD]
    with falkor_server(tmp_path / "replica", *options) as url, kg.open(url) as replica:
        wait_until(lambda: admin(url).info("replication")["master_link_status"] == "up")
        assert "2%" in replica.search("dues")[0].text
        with pytest.raises(kg.StoreError, match="primary"):
            replica.add(SAMPLE)


def test_a_servers_time_outs_stop_neither_an_add_nor_a_short_query(server_url):
    admin(server_url).config_set("timeout", 1)
    admin(server_url).execute_command("GRAPH.CONFIG", "SET", "TIMEOUT_MAX", 4000, "TIMEOUT_DEFAULT", 1)
    with kg.open(server_url) as library:
        library.add(SAMPLE, progress=lambda done, _: done == 0 and time.sleep(1))
        time.sleep(2.2)
        assert library.cypher("RETURN 1 AS n", timeout=5).n[0] == 1


def test_a_cluster_is_refused(tmp_path):
    options = "--cluster-enabled", "yes", "--cluster-port", str(free_port())
    with falkor_server(tmp_path, *options) as url, pytest.raises(kg.StoreError, match="Redis Cluster"):
        admin(url).execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        kg.open(url).add(GUIDE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def relay_tls(listener, context, port):
    def pump(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    while True:
        try:
            plain = listener.accept()[0]
        except OSError:
            return
        with suppress(OSError):
            outer, inner = context.wrap_socket(plain, server_side=True), socket.create_connection(("127.0.0.1", port))
            for ends in ((outer, inner), (inner, outer)):
                threading.Thread(target=pump, args=ends, daemon=True).start()


def test_tls_with_a_private_authority_and_a_client_certificate(server_url, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=kg -addext subjectAltName=IP:127.0.0.1".split()
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2
    with kg.open(server_url) as library:
        library.add(GUIDE)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay_tls, args=[listener, context, urlsplit(server_url).port], daemon=True).start()
        url = f"falkors://:{PASSWORD}@127.0.0.1:{listener.getsockname()[1]}/orchard"
        with pytest.raises(kg.StoreError, match="certificate"):
            kg.open(url).stats()
        with kg.open(f"{url}?ssl_ca_certs={certificate}&ssl_certfile={certificate}&ssl_keyfile={key}") as library:
            assert library.stats()["documents"] == 1


def test_a_socket_that_cannot_be_reached_is_an_error_not_a_hang(library, tmp_path):
    library.add(GUIDE)
    address = Path((tmp_path / "test.kg/falkordb/socket").read_text())
    address.rename(address.with_name("elsewhere"))
    run = run_kg("remove", GUIDE, "--store", tmp_path / "test.kg", timeout=60)
    assert run.returncode == 1 and "another container" in run.stderr
    assert "Pub. 9" in run_kg("search", "dues", "--store", tmp_path / "test.kg").stdout


def test_a_store_that_was_deleted_while_open_says_so(library, tmp_path):
    library.add(GUIDE)
    shutil.rmtree(tmp_path / "test.kg")
    with pytest.raises(kg.StoreError, match="deleted or replaced"):
        library.add(GUIDE)
    assert library.add(GUIDE).added and library.search("dues")
    library.close()
    library.search("dues")
    shutil.rmtree(tmp_path / "test.kg")
    assert library.add(GUIDE).added


def test_the_longest_path_works_and_a_longer_one_says_so(tmp_path):
    folder = str(tmp_path.joinpath(*["e" * 99] * 6))[:488].removesuffix(os.sep).ljust(488, "e")
    with kg.open(folder) as library:
        assert library.add(GUIDE).added and library.search("dues") and library.remove(GUIDE)
    with pytest.raises(kg.StoreError, match="too long"):
        kg.open(f"{folder}e")


def test_no_sql_needs_a_newer_sqlite_than_3_34():
    source = "".join(path.read_text() for path in Path(kg.__file__).parent.rglob("*.py"))
    assert [syntax for syntax in (" ->> ", " RETURNING ", " STRICT", "unixepoch(") if syntax in source] == []
