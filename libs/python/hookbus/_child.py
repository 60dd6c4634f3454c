"""The process in which `hookbus worker` runs a file of hooks. Node reads descriptor 4, and writes to 3."""

import asyncio
import atexit
import json
import os
import signal
import sys
import threading
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ._channel import Channel, Frame
from ._errors import SetupError
from ._registry import describe
from ._run import describe_error, fail_forgotten_awaits
from ._server import Server
from ._sources import Sources, is_users_own, noting_reads

FROM_NODE, TO_NODE = 3, 4
#: How long the user's `atexit` functions get, such as the one that exports the last spans.
EXIT_SECONDS = 2


def main(command: str, file: str) -> None:
    entry = Path(file).resolve()
    # As under "python hooks.py".
    sys.path.insert(0, str(entry.parent))
    sys.argv = [file]
    if command == "sources":
        sources = Sources(entry)
        print(json.dumps([str(path) for path in (*sources.files, *sorted(sources.missing))]))
    else:
        _serve(entry)


def _serve(entry: Path) -> None:
    # These often go to a whole group of processes, and Node needs its hooks until it has drained.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    for descriptor in (FROM_NODE, TO_NODE):
        os.set_inheritable(descriptor, False)
    channel = Channel(os.fdopen(FROM_NODE, "rb"), os.fdopen(TO_NODE, "wb"))
    server = Server(channel, _leave)
    asyncio.set_event_loop(server.loop)
    # Started first, so that a file which never finishes loading doesn't outlive Node.
    server.start_thread()
    try:
        loaded = _load(entry, server)
    except BaseException as error:
        channel.send("unloadable", 0, _describe_load_error(error))
    else:
        _follow_traces(server)
        fail_forgotten_awaits()
        channel.send("loaded", 0, loaded)
    try:
        asyncio.set_event_loop(server.loop)
        server.loop.run_forever()
    finally:
        # A task of the user's has stopped the loop, so no async hook could run any more.
        os._exit(1)


def _load(entry: Path, server: Server) -> dict[str, Any]:
    before = set(sys.modules)
    with noting_reads(entry.parent) as reads:
        given = getattr(_import(entry), "provider", None)
        providers = given if isinstance(given, (list, tuple)) else [given]
        if given is None or not providers:
            raise SetupError('it has no provider. End it with "provider = MyHooks()", or with a list of them')
        described = [describe(provider, server.functions) for provider in providers]
    sources = Sources(entry)
    sources.add_loaded_modules(set(sys.modules) - before)
    sources.add(path for path in reads if path.resolve() not in sources.files)
    return {"providers": described, "files": [str(path) for path in sources.files], "packages": sources.packages()}


def _import(entry: Path) -> ModuleType:
    name = entry.stem if entry.stem not in sys.modules else f"hookbus_{entry.stem}"
    loader = SourceFileLoader(name, str(entry))
    spec = spec_from_file_location(name, entry, loader=loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    # From the text, since cached bytecode could be that of a save in the same second.
    exec(loader.source_to_code(entry.read_bytes(), str(entry)), module.__dict__)
    return module


def _describe_load_error(error: BaseException) -> dict[str, Any]:
    described = describe_error(error)
    described["frames"] = [frame for frame in described["frames"] if is_users_own(Path(frame["file"]).resolve())]
    if isinstance(error, SyntaxError) and error.filename:
        described.update(message=error.msg, frames=[{"file": error.filename, "line": error.lineno, "name": ""}])
    return {**described, "python": sys.executable}


def _follow_traces(server: Server) -> None:
    try:
        from opentelemetry import context, propagate
    except ImportError:
        return
    server.enter_trace = lambda carrier: context.attach(propagate.extract(carrier))


def _leave(frame: Frame | None) -> None:
    """Python's own way out would wait for every thread, and a hook may never return."""
    threading.Timer(EXIT_SECONDS, os._exit, [0]).start()
    atexit._run_exitfuncs()
    os._exit(0)
