"""One connection to a store's graph, with its write lock and its record. The same code serves both kinds of store."""

import contextlib
import copy
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple, Self

import falkordb
import redis

from kg.errors import QueryError, ReadOnlyStoreError, StoreError
from kg.store.embedded import EmbeddedServer
from kg.store.location import Folder, Server, check_format
from kg.store.locking import WriteLock
from kg.store.record import Record

# kg's own queries must outlast a server's default limit, which is one second in the Docker image.
_OWN_TIMEOUT_SECONDS = 3600
_READ_ONLY = "and cypher is read-only; only `kg cypher --write` or `write=True` allows it."


class QueryResult(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]


class Connection:
    def __init__(self, location: Folder | Server) -> None:
        self.location = location
        self._embedded = EmbeddedServer(location.path) if isinstance(location, Folder) else None
        self._record_key = f"{{{location.graph_name}}}:kg"
        self._graph_name = location.graph_name
        self._client: Any = None
        self._graph: Any = None
        self._lock: WriteLock | None = None
        # In milliseconds, once the server has refused a longer one. 0 where it will not say, so that none is given.
        self._longest_timeout: int | None = None

    def close(self) -> None:
        if self._client:
            self._client.connection.close()
        if self._embedded:
            self._embedded.close()

    def has_lost_its_folder(self) -> bool:
        return self._embedded is not None and self._embedded.has_lost_its_folder()

    def abandon(self) -> None:
        """In a forked child: let go of the parent's hold on the server, without ending it."""
        if self._embedded:
            self._embedded.abandon()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[Any]:
        """The client, connected now if need be. After a lost connection, the next call connects again."""
        try:
            if self._client is None:
                self._client = self._connect()
                self._graph = self._client.select_graph(self._graph_name)
            yield self._client
        except redis.AuthenticationError:
            raise StoreError(f"{self.location} refused the password; put the right one in the URL.") from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            self._client = None
            raise StoreError(
                f"{self.location} cannot be reached ({str(error).rstrip('.')}); "
                f"check that it is up and has disk space, and run the command again."
            ) from None
        except (redis.exceptions.NoPermissionError, redis.ReadOnlyError) as error:
            raise ReadOnlyStoreError(
                f"{self.location} refused a command ({str(error).rstrip('.')}); use the primary server, "
                "as a user with the permissions that docs/stores.md lists."
            ) from error
        except redis.ResponseError as error:
            raise StoreError(f"{self.location} refused a command: {error}") from error

    def _connect(self) -> Any:
        if self._embedded:
            return falkordb.FalkorDB(unix_socket_path=self._embedded.socket())
        where = self.location
        assert isinstance(where, Server)
        in_a_cluster = StoreError(f"{where} is part of a Redis Cluster, which kg cannot use; name a single server.")
        try:
            client = falkordb.FalkorDB(
                where.host, where.port, where.password, username=where.username, socket_connect_timeout=10,
                ssl=where.tls, ssl_check_hostname=True, **where.tls_files,
            )  # fmt: skip
        except redis.exceptions.RedisClusterException:
            raise in_a_cluster from None
        if isinstance(client.connection, redis.RedisCluster):
            raise in_a_cluster
        return client

    def read(self, query: str, **parameters: Any) -> list[list[Any]]:
        with self._connected():
            return list(self._run(query, parameters, _OWN_TIMEOUT_SECONDS, write=False).result_set)

    def write(self, query: str, **parameters: Any) -> None:
        """A query is atomic."""
        with self._connected():
            self._run(query, parameters, _OWN_TIMEOUT_SECONDS, write=True)

    def user_query(self, query: str, parameters: dict[str, Any], *, write: bool, timeout: float | None) -> QueryResult:
        with self._connected():
            try:
                if not write and self._loads_csv(query, parameters):
                    raise QueryError(f"LOAD CSV reads the server's files and calls other addresses, {_READ_ONLY}")
                result = self._run(query, parameters, timeout, write=write)
            except QueryError:
                raise
            except ValueError as error:
                raise QueryError(f"The query or a parameter cannot be sent ({error}); correct it.") from None
            except redis.ResponseError as error:
                if "read-only" in str(error):
                    raise QueryError(f"This query writes, {_READ_ONLY}") from None
                raise QueryError(f"FalkorDB refused the query: {' '.join(str(error).split())}") from None
        rows = list(result.result_set)
        if not self._embedded and rows and self._is_row_cap(len(rows)):
            raise QueryError(
                f"The server cuts a result at {len(rows):,} rows; read it in parts, with SKIP and a smaller LIMIT."
            )
        return QueryResult([column[1] for column in result.header], rows)

    def _run(self, query: str, parameters: dict[str, Any], seconds: float | None, *, write: bool) -> Any:
        if write and self._lock and self._lock.is_lost():
            raise redis.ConnectionError("the write lock was lost")
        run = self._graph.query if write else self._graph.ro_query
        milliseconds = max(1, int(seconds * 1000)) if seconds else 0
        if self._longest_timeout is not None:
            milliseconds = min(milliseconds, self._longest_timeout)
        try:
            return run(query, parameters or None, timeout=milliseconds or None)
        except redis.ResponseError as error:
            if "TIMEOUT_MAX" not in str(error) or self._longest_timeout is not None:
                raise
        self._longest_timeout = 0
        with contextlib.suppress(redis.exceptions.NoPermissionError):
            self._longest_timeout = int(self._client.config_get("TIMEOUT_MAX"))
        return self._run(query, parameters, seconds, write=write)

    def _loads_csv(self, query: str, parameters: dict[str, Any]) -> bool:
        """Told from the server's own plan, which no way of writing the query can mislead."""
        if "csv" not in query.lower():
            return False
        plan = self._graph.explain(query, parameters or None).plan
        return any(step.strip().lower().replace(" ", "").startswith("loadcsv") for step in plan)

    def _is_row_cap(self, count: int) -> bool:
        return len(self.read("UNWIND range(0, $count) AS row RETURN row", count=count)) == count

    @contextlib.contextmanager
    def trial_copy(self) -> Iterator[Self]:
        """A connection to a copy of the graph, which is deleted afterwards. The caller holds the lock."""
        self.drop_trial_copy()
        trial = copy.copy(self)
        try:
            with self._connected():
                trial._graph_name = f"{self._record_key}:trial"
                trial._client, trial._graph = self._client, self._graph.copy(trial._graph_name)
            yield trial
        finally:
            self.drop_trial_copy()

    def drop_trial_copy(self) -> None:
        self.forget("trial")

    def record(self) -> Record | None:
        """None where there is no store."""
        with self._connected() as client:
            stored = client.connection.get(self._record_key)
        if stored is None:
            return None
        check_format(json.loads(stored)["format"], self.location)
        return Record.from_json(stored)

    def save_record(self, record: Record) -> Record:
        if isinstance(self.location, Folder):
            self.location.set_version(record.version)
        with self._connected() as client:
            client.connection.set(self._record_key, record.to_json())
        return record

    def update_record(self, **changes: Any) -> Record:
        record = self.record()
        assert record
        return self.save_record(replace(record, **changes))

    def get(self, table: str, keys: list[str] | None = None) -> dict[str, str]:
        """Some or all of a table of texts that is kept beside the graph."""
        with self._connected() as client:
            name = f"{self._record_key}:{table}"
            if keys is None:
                return dict(client.connection.hgetall(name))
            found = zip(keys, client.connection.hmget(name, keys) if keys else [], strict=True)
            return {key: value for key, value in found if value is not None}

    def keys(self, table: str) -> list[str]:
        with self._connected() as client:
            return list(client.connection.hkeys(f"{self._record_key}:{table}"))

    def put(self, table: str, values: Mapping[str, str | None]) -> None:
        """None removes a key."""
        name, kept = f"{self._record_key}:{table}", {key: text for key, text in values.items() if text is not None}
        with self._connected() as client:
            commands = client.connection.pipeline()
            if kept:
                commands.hset(name, mapping=kept)
            if len(kept) < len(values):
                commands.hdel(name, *values.keys() - kept.keys())
            commands.execute()

    def forget(self, table: str) -> None:
        with self._connected() as client:
            client.connection.delete(f"{self._record_key}:{table}")

    def graph_exists(self) -> bool:
        with self._connected() as client:
            return bool(client.connection.exists(self.location.graph_name))

    def flush(self) -> None:
        """Return once all that was written is on disk."""
        with self._connected() as client:
            if self._embedded:
                self._embedded.compact(client.connection)
            elif client.connection.info("persistence")["aof_enabled"]:
                client.connection.pipeline(transaction=False).incr(f"{self._record_key}:flushes").execute_command(
                    "WAITAOF", 1, 0, 0
                ).execute()
            else:
                while client.connection.info("persistence")["rdb_bgsave_in_progress"]:
                    time.sleep(0.05)
                client.connection.save()

    @contextlib.contextmanager
    def rewriting_files(self) -> Iterator[None]:
        """While the block runs, a folder's database is written anew. A server's files are its operator's."""
        embedded = self._embedded
        with self._connected() as client, embedded.rewriting(client.connection) if embedded else nullcontext():
            yield

    @contextlib.contextmanager
    def lock(self, *, wait: bool = True) -> Iterator[bool]:
        """Hold the store's write lock, and yield whether it could be had."""
        with self._connected() as client:
            lock = WriteLock(client.connection, f"{self._record_key}:lock")
        try:
            with self._connected():
                held = lock.acquire(wait=wait)
            if held:
                self._lock = lock
            yield held
        finally:
            if self._lock is lock:
                self._lock = None
            lock.release()
