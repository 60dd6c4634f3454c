"""The Node process in which the test kit fires events. The hooks themselves run here, in the test's process."""

import atexit
import json
import os
import queue
import shutil
import subprocess
import threading
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from ._channel import Channel, Frame
from ._errors import HookbusError, SetupError
from ._oversights import fail_oversights
from ._registry import describe, provider_from
from ._server import Server
from ._values import tagged

PROGRAM = "libs/testing/dist/python/serve-fire.js"


class Engine:
    def __init__(self) -> None:
        node = shutil.which("node")
        program = next((root / PROGRAM for root in _npm_packages() if (root / PROGRAM).is_file()), None)
        if not node or not program:
            lacking = "the npm package hookbus" if node else "Node.js on the PATH"
            raise SetupError(
                f"fire() needs {lacking}, which holds the rules. Install Node.js and run npm install in the project, "
                "or set HOOKBUS_HOME to the package's folder."
            )
        self._process = subprocess.Popen([node, program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._channel = Channel(self._process.stdout, self._process.stdin)
        self._answers: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self._server = Server(self._channel, threading.Lock(), self._answers.put)
        self._server.on_error = self._note_error
        #: By id. The provider is kept, so that no other object can get its id.
        self._providers: dict[int, tuple[object, dict[str, Any]]] = {}
        self._asking = threading.Lock()
        self._requests = 0
        #: The first thing that a hook raised during the latest request.
        self.raised: BaseException | None = None
        threading.Thread(target=self._server.loop.run_forever, name="hookbus-loop", daemon=True).start()
        self._server.start_thread()
        atexit.register(self._stop)

    def ask(self, method: str, providers: list[object], arguments: list[object]) -> Any:
        with self._asking:
            self.raised = None
            self._requests += 1
            # pytest puts its own hooks in place for each test.
            fail_oversights(self._server.loop)
            described = [self._describe(provider) for provider in providers]
            request = {"method": method, "providers": described, "arguments": tagged(arguments)}
            self._channel.send("fire", self._requests, request)
            # An earlier answer is that of a test which was interrupted.
            while frame := self._answers.get():
                if frame[1] == self._requests:
                    return frame[2]
            self._answers.put(None)
            raise HookbusError("The Node process behind fire() has ended. What it printed says why.")

    def _describe(self, provider: object) -> dict[str, Any]:
        """As in a worker, a provider registers once."""
        if id(provider) not in self._providers:
            described = {"key": len(self._providers), **describe(provider_from(provider), self._server.functions)}
            self._providers[id(provider)] = (provider, described)
        return self._providers[id(provider)][1]

    def _note_error(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self.raised = self.raised or error

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()


def _npm_packages() -> Iterator[Path]:
    """Where the npm package may be, the likeliest to match this library first."""
    if home := os.environ.get("HOOKBUS_HOME"):
        yield Path(home)
        return
    yield from Path(__file__).resolve().parents[3:4]
    # pip notes the folder from which it installed the library.
    for distribution in metadata.distributions(name="hookbus"):
        url = json.loads(distribution.read_text("direct_url.json") or "{}").get("url", "")
        yield from Path(url2pathname(urlparse(url).path)).parents[1:2]
    yield from (folder / "node_modules/hookbus" for folder in (Path.cwd(), *Path.cwd().parents))
    if command := shutil.which("hookbus"):
        yield from Path(command).resolve().parents[3:4]
