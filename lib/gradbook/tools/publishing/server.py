"""Serve a built site to this machine alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# Browsers insist on these, and a system's own table may lack them or have them wrong.
TYPES = {".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm"}


class _QuietHandler(SimpleHTTPRequestHandler):
    extensions_map = SimpleHTTPRequestHandler.extensions_map | TYPES

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # the book may be built anew
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def make_server(site: Path, port: int = 0) -> ThreadingHTTPServer:
    """A server on loopback, ready for `serve_forever`. Port 0 means any free one."""
    handler = partial(_QuietHandler, directory=str(site))
    return ThreadingHTTPServer(("127.0.0.1", port), handler)


@contextmanager
def serving(site: Path) -> Iterator[str]:
    """The site's address, while a thread serves it."""
    with make_server(site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
