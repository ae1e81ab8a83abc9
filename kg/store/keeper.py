"""Runs the embedded server for as long as any client holds the store open, even if that client is killed.

Run as a program: `python keeper.py USERS_LOCK SOCKET_FOLDER SERVER_LOCK_FD COMMAND...`. It imports nothing of kg.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import threading


def keep(users_lock: str, socket_folder: str, server_lock: int, command: list[str]) -> None:
    with open(users_lock) as users:
        server = subprocess.Popen(command, pass_fds=[server_lock])

        def stop_when_unused() -> None:
            # Granted once no client shares the lock. New clients then wait until this process ends.
            fcntl.flock(users, fcntl.LOCK_EX)
            server.terminate()

        threading.Thread(target=stop_when_unused, daemon=True).start()
        server.wait()
        shutil.rmtree(socket_folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    keep(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4:])
