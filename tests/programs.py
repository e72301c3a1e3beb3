"""Other programs that the tests run."""

import json
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

import pytest

_CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
--disable-background-networking --disable-component-update --remote-debugging-pipe
--autoplay-policy=no-user-gesture-required --mute-audio --window-size=1280,900"""


def program(name):
    """The program's path. Without it, the test fails in CI and is skipped elsewhere."""
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}")


class Browser:
    """One tab, driven by the DevTools protocol."""

    def __init__(self, process):
        self._process, self._received, self._session = process, b"", {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def run(self, script):
        options = {"awaitPromise": True, "returnByValue": True}
        answer = self.call("Runtime.evaluate", expression=script, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (answer := self._receive()):
            self.events.append(answer)
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._received:
            assert select.select([self._process.stdout], [], [], 60)[0], "Chromium is silent"
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self._received += more
        message, self._received = self._received.split(b"\0", 1)
        return json.loads(message)


@contextmanager
def chromium(profile):
    flags = [*_CHROMIUM_FLAGS.split(), f"--user-data-dir={profile}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Its sandbox cannot start as root.
        flags.append("--no-sandbox")
    # The protocol runs over descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program("chromium"), *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
