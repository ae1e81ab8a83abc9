import kg
from kg.app.options import DEFAULT_STORE, StoreOption


def mcp(store: StoreOption = DEFAULT_STORE) -> None:
    """Serve the library to an agent, by the Model Context Protocol on stdin and stdout."""
    from kg.app.mcp_server import make_server

    with kg.open(store) as library:
        library.stats()
        make_server(library).run()
