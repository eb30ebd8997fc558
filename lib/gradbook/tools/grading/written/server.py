"""Serve the marking page to one person, on this machine.

Other pages in the browser can send requests to loopback, and other users of the
machine can too. So every address starts with a secret, and the Host and Origin
headers must be ours.
"""

import json
import re
import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from pathlib import Path
from typing import Any

from gradbook.tools.grading.written.answers import STORED
from gradbook.tools.grading.written.desk import Desk

PAGE = Path(__file__).with_name("page")
MAX_REQUEST = 5 * 10**6
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
}
HEADERS = {
    # MathJax styles its formulas inline.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(ThreadingHTTPServer):
    """On loopback, ready for `serve_forever`. Port 0 means any free one."""

    def __init__(self, desk: Desk, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.desk, self.lock = desk, threading.Lock()
        self.secret = secrets.token_urlsafe(16)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        self._serve()

    def do_POST(self) -> None:
        self._serve()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        secret, _, path = self.path.removeprefix("/").partition("/")
        ours = f"http://{self.server.host}"
        if not (
            secrets.compare_digest(secret.encode(), self.server.secret.encode())
            and self.headers["Host"] == self.server.host
            and self.headers.get("Origin", ours * (self.command == "GET")) == ours
        ):
            refusal = "Open the address that `gradbook mark` printed last."
            return self._fail(HTTPStatus.FORBIDDEN, refusal)
        try:
            if self.command == "GET" and (file := self._file(path)):
                return self._send(HTTPStatus.OK, file.suffix, file.read_bytes())
            body = self._body() if self.command == "POST" else None
            with self.server.lock:
                reply = self._reply(path.split("/"), body)
        except LookupError:
            return self._fail(HTTPStatus.NOT_FOUND, "There is no such answer.")
        except ValueError as error:
            return self._fail(HTTPStatus.BAD_REQUEST, str(error))
        except OSError as error:
            return self._fail(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        self._send(HTTPStatus.OK, ".json", json.dumps(reply).encode())

    def _file(self, path: str) -> Path | None:
        if re.fullmatch(STORED, path):
            file = self.server.desk.pile.folder / path
        elif re.fullmatch(r"mathjax(/[\w-]+)+\.js", path):
            file = Path(str(resources.files("sphinx-mathjax-offline")), "static", path)
        elif re.fullmatch(r"(\w+\.(css|js))?", path):
            file = PAGE / (path or "index.html")
        else:
            return None
        return file if file.is_file() and not file.is_symlink() else None

    def _body(self) -> Any:
        size = int(self.headers.get("Content-Length", 0))
        if not 0 < size <= MAX_REQUEST:
            raise ValueError(f"a request must have from 1 to {MAX_REQUEST:,} bytes")
        return json.loads(self.rfile.read(size))

    def _reply(self, path: list[str], body: Any) -> Any:
        desk = self.server.desk
        match path, body:
            case ["paper"], None:
                return desk.paper()
            case ["question", question], None:
                return desk.question(question)
            case ["answer", question, code], None:
                return desk.answer(question, code)
            case ["name", code], None:
                return desk.names[code]
            case ["marks"], list():
                return desk.save(body)
        raise LookupError

    def _fail(self, status: HTTPStatus, message: str) -> None:
        self._send(status, ".json", json.dumps(message).encode())

    def _send(self, status: HTTPStatus, ending: str, contents: bytes) -> None:
        self.send_response(status)
        sized = {"Content-Type": TYPES[ending], "Content-Length": str(len(contents))}
        for name, value in (HEADERS | sized).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(contents)
