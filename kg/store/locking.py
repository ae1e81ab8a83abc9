"""A store's one write lock. It lasts as long as its holder's connection, so a killed holder frees it."""

import contextlib
import threading
import time
import uuid

import redis

# Well under one second, the shortest time after which a server can be set to drop an idle connection.
_PING_SECONDS = 0.3


class WriteLock:
    def __init__(self, server: redis.Redis, key: str) -> None:
        self._name, self._key = f"kg-{uuid.uuid4().hex}", key
        self._holder = server.client()
        self._released = threading.Event()

    def acquire(self, *, wait: bool) -> bool:
        self._holder.client_setname(self._name)
        while not (held := self._take()) and wait:
            time.sleep(0.05)
        if held:
            threading.Thread(target=self._keep_alive, daemon=True).start()
        return held

    def is_lost(self) -> bool:
        """A server that was restarted has forgotten the lock, and another writer may have it."""
        return not self._holder.client_getname()

    def release(self) -> None:
        self._released.set()
        with contextlib.suppress(redis.RedisError):
            self._holder.client_setname("")
            self._holder.close()

    def _take(self) -> bool:
        current = self._holder.get(self._key)
        if current and any(client["name"] == current for client in self._holder.client_list()):
            return False
        swap = "if (redis.call('GET', KEYS[1]) or '') == ARGV[1] then return redis.call('SET', KEYS[1], ARGV[2]) end"
        return bool(self._holder.eval(swap, 1, self._key, current or "", self._name))

    def _keep_alive(self) -> None:
        # The next write finds out if the connection is gone.
        with contextlib.suppress(redis.RedisError, OSError, ValueError, AttributeError):
            while not self._released.wait(_PING_SECONDS):
                self._holder.client_getname()
