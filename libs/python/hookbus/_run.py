"""Runs one hook on one event, and reports how it ended."""

import asyncio
import inspect
import sys
import traceback
import warnings
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ._draft import Draft
from ._event import Event
from ._registry import HookFunction

LIBRARY = str(Path(__file__).parent)
NEVER_AWAITED = "coroutine .* was never awaited"
#: Enough of a returned text to tell whether it is a word such as "deny".
VERDICT_LENGTH = 32

_running: ContextVar[Draft] = ContextVar("hookbus_draft")


class Run:
    def __init__(self, draft: Draft, event: Event, reply: Callable[[dict[str, Any]], None]) -> None:
        self._draft = draft
        self._event = event
        self._reply = reply
        self._task: asyncio.Task[Any] | None = None
        self.error: BaseException | None = None

    def start(self, function: HookFunction, loop: asyncio.AbstractEventLoop) -> None:
        """Runs a plain function on this thread, and an async one on the loop. It needs a context of its own."""
        _running.set(self._draft)
        try:
            returned = function(self._event)
        except BaseException as error:
            self._end(None, error)
            return
        if inspect.isawaitable(returned):
            loop.call_soon_threadsafe(self._start_task, returned)
        else:
            self._end(returned, None)

    def halt(self, loop: asyncio.AbstractEventLoop) -> None:
        self._draft.halt()
        # In a later turn of the loop than the task's first, so that the task is there to hear it.
        loop.call_soon_threadsafe(loop.call_soon, self._cancel)

    def _start_task(self, awaitable: Awaitable[object]) -> None:
        self._task = asyncio.create_task(self._finish(awaitable))

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _finish(self, awaitable: Awaitable[object]) -> None:
        if self._draft.is_halted:
            asyncio.get_running_loop().call_soon(self._cancel)
        try:
            returned = await awaitable
            while inspect.isawaitable(returned):
                returned = await returned
        except BaseException as error:
            self._end(None, error)
        else:
            self._end(returned, None)

    def _end(self, returned: object, error: BaseException | None) -> None:
        if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
            self._draft.note_misuse("it is a generator, so its body never ran. Take out the yield")
        try:
            report = self._draft.close(succeeded=error is None)
        except Exception as unreadable:
            # Such as a dict that another thread is still changing.
            report, error = self._draft.close(succeeded=False), unreadable
        self.error = error
        if error is not None:
            report["thrown"] = describe_error(error)
        elif returned is not None and returned is not self._event and not self._draft.holds(returned):
            report["returned"] = {"outline": _outline(returned), "isError": isinstance(returned, BaseException)}
        self._reply(report)


def describe_error(error: BaseException) -> dict[str, Any]:
    """`frames` leave out this library's own, and start with the innermost."""
    frames = [
        {"file": frame.f_code.co_filename, "line": line, "name": frame.f_code.co_name}
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith((LIBRARY, "<"))
    ]
    try:
        message = str(error)
    except Exception:
        message = ""
    return {"name": type(error).__name__, "message": message, "frames": frames[::-1]}


def _outline(returned: object) -> Any:
    """As much of a returned value as Node needs, to tell whether it was meant as a verdict."""
    if isinstance(returned, bool):
        return returned
    if isinstance(returned, str):
        return returned[:VERDICT_LENGTH]
    if isinstance(returned, dict):
        return {str(key).lstrip("$"): value is not False for key, value in returned.items()}
    if isinstance(returned, (int, float)):
        return 0
    return [] if isinstance(returned, (list, tuple)) else {}


def fail_forgotten_awaits() -> None:
    """Python only warns of a coroutine that is never awaited, and a guard whose check never ran would pass."""
    warnings.filterwarnings("error", NEVER_AWAITED, RuntimeWarning)
    previous = sys.unraisablehook
    if getattr(previous, "__module__", None) == __name__:
        return

    def on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
        draft, error = _running.get(None), unraisable.exc_value
        if draft and isinstance(error, RuntimeWarning) and "was never awaited" in str(error):
            draft.note_misuse(f"{str(error).splitlines()[0]}. Add the missing await")
        else:
            previous(unraisable)

    sys.unraisablehook = on_unraisable
