"""One connection to a store's graph, with its write lock and its record. The same code serves both kinds of store."""

import contextlib
import json
import time
import uuid
from collections.abc import Iterator
from typing import Any

import falkordb
import redis

from kg.errors import QueryError, StoreError
from kg.graph.store.embedded import EmbeddedServer, compact
from kg.graph.store.location import FORMAT, Folder, Server, check_format

# kg's own reads must outlast a server's default limit, which is one second in the Docker image.
_READ_TIMEOUT_MS = 600_000


class Connection:
    def __init__(self, location: Folder | Server) -> None:
        self.location = location
        self._embedded = EmbeddedServer(location.path) if isinstance(location, Folder) else None
        self._record_key = f"{{{location.graph_name}}}:kg"
        self._client: Any = None
        self._holder: Any = None

    def close(self) -> None:
        if self._client:
            self._client.connection.close()
        if self._embedded:
            self._embedded.close()

    @contextlib.contextmanager
    def _talking(self) -> Iterator[Any]:
        """The client, connected now if need be. After a lost connection, the next call connects again."""
        try:
            self._client = self._client or self._connect()
            yield self._client
        except redis.AuthenticationError:
            raise StoreError(f"{self.location} refused the password; put the right one in the URL.") from None
        except (redis.ConnectionError, redis.TimeoutError) as error:
            self._client = None
            raise StoreError(
                f"{self.location} cannot be reached ({str(error).rstrip('.')}); "
                f"check that it is up and has disk space, and run the command again."
            ) from None
        except redis.ResponseError as error:
            raise StoreError(f"{self.location} refused a command: {error}") from error

    def _connect(self) -> Any:
        if isinstance(where := self.location, Server):
            return falkordb.FalkorDB(
                where.host,
                where.port,
                where.password,
                username=where.username,
                ssl=where.tls,
                ssl_check_hostname=True,
                socket_connect_timeout=10,
            )
        assert self._embedded
        return falkordb.FalkorDB(unix_socket_path=self._embedded.socket())

    def read(self, query: str, **parameters: Any) -> list[list[Any]]:
        with self._talking() as client:
            return list(
                self._graph(client).ro_query(query, parameters, timeout=self._longest_timeout(client)).result_set
            )

    def write(self, query: str, **parameters: Any) -> None:
        """A query is atomic."""
        with self._talking() as client:
            # A server that was restarted has forgotten the lock, and another writer may have it.
            if self._holder and not self._holder.client_getname():
                raise redis.ConnectionError("the write lock was lost")
            self._graph(client).query(query, parameters)

    def user_query(
        self, query: str, parameters: dict[str, Any], *, write: bool, timeout: float | None
    ) -> tuple[list[str], list[list[Any]]]:
        with self._talking() as client:
            graph = self._graph(client)
            try:
                run = graph.query if write else graph.ro_query
                result = run(query, parameters or None, timeout=int(timeout * 1000) if timeout else None)
            except redis.ResponseError as error:
                if "read-only" in str(error):
                    raise QueryError(
                        "This query writes, and cypher is read-only; "
                        "only `kg cypher --write` or `write=True` allows it."
                    ) from None
                raise QueryError(f"FalkorDB refused the query: {' '.join(str(error).split())}") from None
            if len(result.result_set) == (cap := client.config_get("RESULTSET_SIZE")):
                raise QueryError(
                    f"The server cuts a result at {cap:,} rows; read it in parts, with SKIP and a smaller LIMIT."
                )
            return [column[1] for column in result.header], list(result.result_set)

    def _graph(self, client: Any) -> Any:
        if not hasattr(client, "kg_graph"):
            client.kg_graph = client.select_graph(self.location.graph_name)
        return client.kg_graph

    def _longest_timeout(self, client: Any) -> int:
        if not hasattr(client, "kg_timeout"):
            client.kg_timeout = client.config_get("TIMEOUT_MAX") or _READ_TIMEOUT_MS
        return int(client.kg_timeout)

    def record(self) -> dict[str, Any] | None:
        """The store's format, settings and version, or None where there is no store."""
        with self._talking() as client:
            stored = client.connection.get(self._record_key)
            if stored is None:
                return None
        record: dict[str, Any] = json.loads(stored)
        check_format(record["format"], self.location)
        return record

    def update_record(self, **changes: Any) -> None:
        record = (self.record() or {"format": FORMAT}) | changes
        if isinstance(self.location, Folder):
            self.location.set_version(record["version"])
        with self._talking() as client:
            client.connection.set(self._record_key, json.dumps(record))

    def recall(self, table: str, keys: list[str] | None = None) -> dict[str, str]:
        """Some or all of a table of texts that is kept beside the graph."""
        with self._talking() as client:
            name = f"{self._record_key}:{table}"
            found = (
                client.connection.hgetall(name).items()
                if keys is None
                else zip(keys, client.connection.hmget(name, keys) if keys else [], strict=True)
            )
            return {key: value for key, value in found if value is not None}

    def remember(self, table: str, values: dict[str, str | None]) -> None:
        """None removes a key."""
        with self._talking() as client:
            commands = client.connection.pipeline()
            for key, value in values.items():
                name = f"{self._record_key}:{table}"
                commands.hdel(name, key) if value is None else commands.hset(name, key, value)
            commands.execute()

    def forget(self, table: str) -> None:
        with self._talking() as client:
            client.connection.delete(f"{self._record_key}:{table}")

    def graph_exists(self) -> bool:
        with self._talking() as client:
            return bool(client.connection.exists(self.location.graph_name))

    def flush(self) -> None:
        """Return once all that was written is on disk."""
        with self._talking() as client:
            if self._embedded:
                compact(client.connection)
            elif client.connection.info("persistence")["aof_enabled"]:
                client.connection.pipeline(transaction=False).incr(f"{self._record_key}:flushes").execute_command(
                    "WAITAOF", 1, 0, 0
                ).execute()
            else:
                while client.connection.info("persistence")["rdb_bgsave_in_progress"]:
                    time.sleep(0.05)
                client.connection.save()

    @contextlib.contextmanager
    def lock(self, *, wait: bool = True) -> Iterator[bool]:
        """The store's one write lock. It lasts as long as its holder's connection, so a killed holder frees it."""
        name, key = f"kg-{uuid.uuid4().hex}", f"{self._record_key}:lock"
        with self._talking() as client:
            holder = client.connection.client()
            holder.client_setname(name)
            while not (held := _take(holder, key, name)) and wait:
                time.sleep(0.05)
        if held:
            self._holder = holder
        try:
            yield held
        finally:
            if held:
                self._holder = None
            with contextlib.suppress(redis.RedisError):
                holder.client_setname("")
                holder.close()


def _take(connection: redis.Redis, key: str, name: str) -> bool:
    current = connection.get(key)
    if current and any(client["name"] == current for client in connection.client_list()):
        return False
    swap = "if (redis.call('GET', KEYS[1]) or '') == ARGV[1] then return redis.call('SET', KEYS[1], ARGV[2]) end"
    return bool(connection.eval(swap, 1, key, current or "", name))
