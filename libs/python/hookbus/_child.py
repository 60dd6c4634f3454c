"""The process in which `hookbus worker` runs a file of hooks. Node reads descriptor 4, and writes to 3."""

import asyncio
import atexit
import inspect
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
from ._oversights import fail_oversights
from ._registry import describe, provider_from
from ._run import describe_error
from ._server import Server
from ._sources import Sources, add_to_path, is_users_own, noting_reads
from ._turns import turns_on_socket

FROM_NODE, TO_NODE = 3, 4
#: How long the user's `atexit` functions get, such as the one that exports the last spans.
EXIT_SECONDS = 2


def main(command: str, file: str) -> None:
    entry = Path(file).resolve()
    add_to_path(entry)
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
    os.register_at_fork(after_in_child=_become_ordinary)
    channel = Channel(os.fdopen(FROM_NODE, "rb"), os.fdopen(TO_NODE, "wb"))
    server = Server(channel, turns_on_socket(channel), _leave)
    asyncio.set_event_loop(server.loop)
    # Started first, so that a file which never finishes loading doesn't outlive Node.
    server.start_thread()
    try:
        loaded = _load(entry, server)
    except BaseException as error:
        channel.send("unloadable", 0, _describe_load_error(error))
    else:
        _follow_traces(server)
        fail_oversights(server.loop)
        channel.send("loaded", 0, loaded)
    try:
        asyncio.set_event_loop(server.loop)
        server.loop.run_forever()
    finally:
        # A task of the user's has stopped the loop, so no async hook could run any more.
        os._exit(1)


def _become_ordinary() -> None:
    """A process that a hook has forked must not answer for it, and `Process.terminate()` must end it."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (FROM_NODE, TO_NODE):
        os.dup2(nowhere, descriptor, inheritable=False)
    os.close(nowhere)


def _load(entry: Path, server: Server) -> dict[str, Any]:
    before = set(sys.modules)
    with noting_reads(entry.parent) as reads:
        given = getattr(_import(entry), "provider", None)
        listed = given if isinstance(given, (list, tuple)) else [given]
        if given is None or not listed:
            raise SetupError('it has no provider. End it with "provider = MyHooks()", or with a list of them')
        providers = [provider_from(one) for one in listed]
        described = [describe(provider, server.functions) for provider in providers]
    sources = Sources(entry)
    sources.add_loaded_modules(set(sys.modules) - before)
    sources.add(path for path in reads if path.resolve() not in sources.files)
    loaded = {"providers": described, "files": [str(path) for path in sources.files], "packages": sources.packages()}
    for provider in providers:
        if hasattr(provider, "warm_up") and inspect.isawaitable(warming := provider.warm_up()):
            # On the hooks' loop, so that they can use the clients that it opens.
            server.loop.run_until_complete(warming)
    return loaded


def _import(entry: Path) -> ModuleType:
    is_taken = entry.stem in sys.modules or entry.stem in sys.stdlib_module_names
    name = f"hookbus_{entry.stem}" if is_taken else entry.stem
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
