import contextlib
import socket
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Option

import kg
from kg.app.options import DEFAULT_STORE, JsonOption, PasswordOption, StoreOption
from kg.app.output import to_json


def serve(
    store: StoreOption = DEFAULT_STORE,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[str | None, Option(envvar="KG_TOKEN", help="By default, one is made if needed.")] = None,
    password: PasswordOption = None,
    as_json: JsonOption = False,
) -> None:
    """Serve a page to search and see the library, and its JSON API."""
    import uvicorn

    from kg.app.web.api import make_app
    from kg.app.web.guard import token_for

    token = token_for(host, token)
    with kg.open(store) as library, _listening(host, port) as listener:
        # Fails now if there is no store, and spares the first visitor the wait for the models.
        library.warm_up()
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        url += f"#token={quote(token, safe='')}" if token else ""
        typer.echo(to_json({"url": url}) if as_json else f"Serving {url} (Ctrl-C stops it)")
        config = uvicorn.Config(make_app(library, token, password), log_level="warning", ws="none")
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        message = f"{host}:{port} cannot be used ({error.strerror}); choose another --port or --host."
        raise kg.QueryError(message) from error
    # Otherwise each reply waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
