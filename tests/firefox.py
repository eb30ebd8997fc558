"""Drive Firefox, which Playwright cannot, through geckodriver's WebDriver protocol."""

import json
import re
import subprocess
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

CONTROL, ENTER, TAB, ESCAPE = "\ue009", "\ue007", "\ue004", "\ue00c"


class Firefox:
    def __init__(self, address, program, downloads):
        self.address = f"{address}/session"
        preferences = {
            "network.dns.disabled": True,  # so it asks for nothing outside
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
        }
        options = {"binary": program, "args": ["-headless"], "prefs": preferences}
        wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": 60_000}}
        session = self.send("", capabilities={"alwaysMatch": wanted})
        self.address += f"/{session['sessionId']}"

    def send(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        request = Request(self.address + path, data, method=method)
        request.add_header("Content-Type", "application/json")
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)["value"]

    def on(self, selector, action, method="POST", **body):
        """Wait for an element, and do something to it."""
        [found] = self.send("/element", using="css selector", value=selector).values()
        return self.send(f"/element/{found}/{action}", method, **body)

    def retype(self, selector, text):
        self.on(selector, "click")
        self.on(selector, "value", text=CONTROL + "a")
        self.on(selector, "value", text=text)


@contextmanager
def started(driver, program, downloads):
    command = [driver, "--host", "127.0.0.1", "--port", "0"]
    log = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, **log) as server:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", server.stdout.readline())[0]
            firefox = Firefox(f"http://{address}", program, downloads)
            try:
                yield firefox
            finally:
                firefox.send("", "DELETE")
        finally:
            server.terminate()
