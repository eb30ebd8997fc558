"""What the editors need of `gradbook read`."""

import mimetypes
import re
import socket
from http.server import ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

from gradbook.tools.commands import book
from gradbook.tools.publishing import site
from gradbook.tools.publishing.server import serving


def test_the_types_are_right_whatever_the_system_believes(tmp_path, monkeypatch):
    for guess in ("guess_type", "guess_file_type"):
        monkeypatch.setattr(mimetypes, guess, lambda _: ("text/plain", None), False)
    with serving(tmp_path) as address:
        for name, kind in [("a.js", "text/javascript"), ("a.wasm", "application/wasm")]:
            (tmp_path / name).touch()
            with build_opener(ProxyHandler({})).open(address + name) as response:
                assert response.headers["Content-Type"] == kind


def test_the_address_stays_the_same_or_the_reader_is_told(
    command, tmp_path, monkeypatch
):
    monkeypatch.setattr(site, "build", lambda *_: tmp_path)
    monkeypatch.setattr(ThreadingHTTPServer, "serve_forever", lambda server: None)

    def read():
        printed = command("read", "--no-browser")
        return int(re.search(r":(\d+)/", printed)[1]), book.PORT_TAKEN in printed

    with socket.create_server(("127.0.0.1", 0)) as rival:
        usual = rival.getsockname()[1]
        monkeypatch.setattr(book, "USUAL_PORT", usual)
        port, was_told = read()
        assert port != usual and was_told
        command("read", "--no-browser", "--port", usual, status=1)
    assert read() == read() == (usual, False)
